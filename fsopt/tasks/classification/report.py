"""What the report says of classes."""

import math
from collections.abc import Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.study import MOST_TABLED_DATASETS
from fsopt.results.report.tables import scores
from fsopt.results.report.tables.exhibit import Exhibit
from fsopt.results.report.topic import topics_in
from fsopt.results.report.words import UNDEFINED, percent, sentences
from fsopt.tasks.classification.figures import figures
from fsopt.tasks.common.group_exhibit import compared
from fsopt.tasks.common.held_out import COMMON_TOPICS, HeldOutOutline
from fsopt.wording import listed


class Report(HeldOutOutline):
    topic_kinds = topics_in(COMMON_TOPICS, f"{__package__}.topics")
    expected = ("predictions", "feature_frequency", "groups", "final_models")
    skill = "mcc"
    headline_text = staticmethod(percent)

    def score_tables(self) -> Iterator[Exhibit]:
        yield from super().score_tables()
        shares = {"Precision": "precision", "Recall": "sensitivity", "F-measure": "f1"}
        columns: dict[str, scores.Column] = {
            f"{name} (%)": (metric, lambda score: _hundredths(score.mean))
            for name, metric in (shares | {"Accuracy": "accuracy"}).items()
        }
        columns["Error (%)"] = "accuracy", lambda score: _hundredths(1 - score.mean)
        title = "Precision, recall, F-measure, accuracy and error"
        yield scores.by_method(self, "percentages", title, columns, "Means over seeds.")

    def data_tables(self) -> Iterator[Exhibit]:
        # The first table describes the classes. Older folders have none.
        for dataset in () if len(self.rows("cohort")) else self.datasets[:MOST_TABLED_DATASETS]:
            rows, name = self.rows("groups", dataset.name), self.stem("groups", dataset.name)
            yield from compared(self, dataset, rows, name, f"Features by class in {dataset.name}")

    def dataset_figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        yield from figures(self, dataset)
        yield from super().dataset_figures(dataset)

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        parts = [*self._commonest_class(dataset, best), *super().points(dataset, best)]
        if (leaders := self.leaders(dataset.name, "mcc")) and best not in leaders:
            parts.append(
                f"By MCC, which allows for the sizes of the classes, {listed(leaders)} came first."
            )
        yield sentences(*parts)

    def _commonest_class(self, dataset: DatasetInfo, method: str) -> Iterator[str]:
        if len(rows := self.rows("predictions", dataset.name, method)):
            studies = [part for _, part in rows.groupby("study")] if dataset.studies else [rows]
            share = sum(part["actual"].value_counts().iloc[0] for part in studies) / len(rows)
            whose = "each study's" if dataset.studies else "the"
            yield (
                f"Always naming {whose} commonest class would give an accuracy of {percent(share)}."
            )

    def analysed(self) -> Iterator[str]:
        yield from super().analysed()
        yield "AUC was not pooled, but computed within each test fold and averaged."
        if any(len(dataset.classes) > 2 for dataset in self.datasets):
            yield (
                "With more than two classes, sensitivity, specificity, precision, F1 and AUC are "
                "one-against-rest macro averages."
            )


def _hundredths(share: float) -> str:
    return UNDEFINED if math.isnan(share) else f"{100 * share:.2f}"
