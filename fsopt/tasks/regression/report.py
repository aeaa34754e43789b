"""What the report says of estimates."""

from collections.abc import Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.study import Column, Study
from fsopt.results.report.tables.exhibit import Exhibit, Rows, over_datasets
from fsopt.results.report.topic import topics_in
from fsopt.results.report.words import number, p_value
from fsopt.tasks.common.held_out import COMMON_TOPICS, HeldOutOutline
from fsopt.tasks.regression.figures import figures


class Report(HeldOutOutline):
    topic_kinds = topics_in(COMMON_TOPICS, f"{__package__}.topics")
    expected = ("predictions", "feature_frequency", "correlations", "final_models")
    skill, baseline = "r2", "predicting the mean"

    def further_columns(self) -> dict[str, Column]:
        return {"r²": ("r", lambda score: number(score.mean**2))}

    def test_tables(self) -> Iterator[Exhibit]:
        yield from super().test_tables()
        yield _anova(self)

    def dataset_figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        yield from figures(self, dataset)
        yield from super().dataset_figures(dataset)


def _anova(study: Study) -> Exhibit:
    def rows_of(dataset: DatasetInfo) -> Rows:
        by_source = {row.source: row for row in study.records("anova", dataset.name)}
        return [
            [source.capitalize(), number(row.sum_squares), f"{row.df:.0f}"]
            + [number(value) for value in (row.mean_square, row.f)]
            + [p_value(p) for p in (row.p_seeds, row.p_value)]
            for source in ("between", "within", "total")
            if (row := by_source.get(source))
        ]

    header = ["Source", "SS", "df", "MS", "F", "p, this sample", "p, new data"]
    note = (
        "Seeds share one sample, so the F-test holds for this sample alone. Report the last "
        "column: the smallest adjusted p-value among the pairs of methods."
    )
    return over_datasets(study, "anova", "Analysis of variance of RMSE", header, rows_of, note)
