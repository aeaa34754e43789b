"""The report of any task whose models are scored on rows that they never saw."""

from collections.abc import Iterator
from typing import ClassVar

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.outline import Outline
from fsopt.results.report.tables import scores, selection
from fsopt.results.report.tables.exhibit import Exhibit
from fsopt.results.report.words import percent, sentences
from fsopt.tasks.common.chance import against_chance, beats_chance
from fsopt.tasks.common.panel_exhibits import size_figure, size_table, substitute_table
from fsopt.wording import counted, listed

COMMON_TOPICS = "fsopt.tasks.common.topics"
_PREPROCESSING = (
    "Imputation (median, or commonest level), coding of categories, scaling, screening, feature "
    "selection and tuning were learnt from the training rows of each split alone"
)


class HeldOutOutline(Outline):
    skill: ClassVar[str]
    """The metric whose interval shows whether a method beats `baseline`."""
    baseline: ClassVar[str] = "chance"

    @property
    def paired_test(self) -> str:  # type: ignore[override]
        if not any(dataset.resampled for dataset in self.datasets):
            return "a paired jackknife test"
        return (
            "a paired jackknife test and, on resampled splits, the corrected t-test of Nadeau and "
            "Bengio, taking the larger p-value"
        )

    def score_tables(self) -> Iterator[Exhibit]:
        note = "Seeds share one sample, so the SD understates the uncertainty."
        yield scores.spreads(self, "Held-out performance", note)
        columns = scores.columns_of(self.analysis.prominent, scores.mean_and_interval)
        note = "Mean (95% interval). The interval carries the uncertainty of the sample."
        title = "Held-out performance with 95% intervals"
        yield scores.by_method(self, "intervals", title, columns, note)

    def selection_tables(self) -> Iterator[Exhibit]:
        note = (
            "Each model was selected and fitted on all rows but those of a test file. Its estimate "
            "is what the whole method scored on held-out rows; the model's own fit would flatter "
            "it."
        )
        external = all(one.validation == "external" for one in self.manifest.distinct_datasets)
        basis = "External" if external else "Nested"
        heading = f"{basis} {self.metric_word(self.headline)} (95% interval)"
        yield selection.final_models(self, self.headline, heading, note)
        yield substitute_table(self)
        yield size_table(self, list(dict.fromkeys([self.headline, self.skill])))
        yield from super().selection_tables()

    def dataset_figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        return size_figure(self, dataset, self.skill)

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        yield sentences(*against_chance(self, dataset, best, self.skill, self.baseline))

    def empty_panels(self, dataset: DatasetInfo) -> Iterator[str]:
        for row in self.records("final_models", dataset.name):
            if not row.feature:
                yield (
                    f"Nothing was found by {row.method}: its final panel is empty, and its model "
                    "gives every row the base rate or the mean."
                )

    def doubts(self, dataset: DatasetInfo, method: str) -> str:
        if beats_chance(self, dataset, method, self.skill):
            return ""
        return "As nothing shows that it predicts, these features may lead by luck."

    def remarks(self, described: list[DatasetInfo]) -> Iterator[str]:
        if any(self.leaders(dataset.name, self.headline) for dataset in described):
            yield "The best of several scores tends to flatter its method."

    def design(self, runs: str) -> Iterator[str]:
        by_scheme: dict[str, list[str]] = {}
        for dataset in self.datasets:
            name = dataset.development_of or dataset.name
            by_scheme.setdefault(self._validation(dataset), []).append(name)
        for scheme, names in by_scheme.items():
            yield f"Performance on {listed(names, 30)} was estimated by {scheme}."
        yield f"This was done for each of {runs}, and all methods of a seed met the same splits."
        if self.leaky:
            yield (
                f"{_PREPROCESSING}, except in {listed(self.leaky, 30)}, where subsets were scored "
                "on the test fold; leaky methods took no part in tests, rankings or final models."
            )
        else:
            yield f"{_PREPROCESSING}."
        if len(self.rows("final_models")):
            yield "Final models were selected and fitted on all rows but those of a test file."

    def analysed(self) -> Iterator[str]:
        yield (
            "Each seed's test predictions were pooled into one value of each metric, and these "
            "values were averaged. The 95% intervals come from a jackknife over subjects, widened "
            "for the reuse of rows in training."
        )
        if any(dataset.studies for dataset in self.datasets):
            yield "Each metric was computed within each study, and averaged by the studies' sizes."

    def facts(self, dataset: DatasetInfo) -> str:
        classes = f" ({listed(dataset.classes, 12)})" if dataset.classes else ""
        return sentences(
            super().facts(dataset),
            f"The target is {dataset.target}{classes}.",
            f"The positive class is {dataset.classes[1]}." if len(dataset.classes) == 2 else "",
            f"Validated by {self._validation(dataset)}.",
            *self._development_facts(dataset),
        )

    def _development_facts(self, dataset: DatasetInfo) -> Iterator[str]:
        if twin := self.manifest.development_rows(dataset):
            yield (
                f"The test file has {counted(dataset.rows - twin.rows, 'row')}, and the other "
                f"file {twin.rows:,}. Also validated by {self._validation(twin)}."
            )

    def _validation(self, dataset: DatasetInfo) -> str:
        if dataset.validation == "external":
            return "an external test file"
        if dataset.validation == "studies":
            return f"leaving out each of {len(dataset.folds)} studies in turn"
        together = ", keeping each subject's rows together" if dataset.subjects else ""
        if dataset.development_of:
            together = f" within the development rows{together}"
        stratified = "stratified " if dataset.classes else ""
        if dataset.validation == "holdout":
            return f"a {stratified}holdout of {percent(self.manifest.spec['holdout'], 0)}{together}"
        return f"{stratified}{len(dataset.folds)}-fold cross-validation{together}"
