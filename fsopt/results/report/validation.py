"""The report of a frozen model on a new cohort."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fsopt.results.manifest import DatasetInfo
from fsopt.results.outputs import Tables
from fsopt.results.report.figures.sheet import Drawing, house_style
from fsopt.results.report.outline import Outline
from fsopt.results.report.study import Score
from fsopt.results.report.tables.exhibit import Exhibit
from fsopt.results.report.tables.scores import mean_and_interval
from fsopt.results.report.topic import Notice, Section
from fsopt.results.report.words import sentences
from fsopt.wording import counted, listed

_MOST_FEATURES = 30
_OF_RESAMPLING = re.compile(r"\b(seeds?|folds?|spans the quartiles)\b")


class Validation(Outline):
    """It borrows the topics and the figures of the task's own report, and none of its design."""

    def __init__(self, of_task: Outline, tables: Tables) -> None:
        super().__init__(of_task.manifest, tables, of_task.analysis)
        assert self.manifest.frozen
        self._of_task, self.frozen = of_task, self.manifest.frozen
        # An appendix points to how a model was developed, which only its own study's report tells.
        self.topics = [topic for topic in of_task.topics if topic.section != Section.APPENDIX]
        (self.cohort,), (self.method,) = self.datasets, self.labels
        self.headline_text = of_task.headline_text  # type: ignore[method-assign]

    @property
    def scope(self) -> str:
        return f"External validation of a frozen model, on {counted(self.cohort.rows, 'row')}"

    def notices(self) -> Iterator[Notice]:
        for text in self.frozen.cautions:
            yield "Take care.", text, []

    def tables(self) -> Iterator[Exhibit]:
        yield self._score_table()
        for topic in self.topics:
            for table in topic.tables():
                yield replace(table, note=_without_resampling(table.note))

    def _score_table(self) -> Exhibit:
        rows = []
        for metric in self.analysis.metrics:
            found = self.score(self.cohort.name, self.method, metric.name)
            if found.seeds and metric.shown != "in files":
                both = found, self._in_development(metric.name)
                rows.append([metric.heading, *map(mean_and_interval, both)])
        note = sentences(
            "With 95% intervals. The last column is what the whole method scored on held-out rows "
            "of its own study. summary.csv has every metric.",
            self.cautions(self.datasets),
        )
        header = ["Metric", "This cohort", f"Its study ({self.frozen.basis.lower()})"]
        return Exhibit("scores", f"External validation on {self.cohort.name}", header, [rows], note)

    def _in_development(self, metric: str) -> Score:
        mean, low, high = np.array(self.frozen.estimate.get(metric, [None] * 3), float)
        return Score(mean, ci_low=low, ci_high=high)

    def drawings(
        self, datasets: list[DatasetInfo] | None = None, overall: bool = True
    ) -> list[Drawing]:
        with house_style():
            drawn = list(self._of_task.dataset_figures(self.cohort))
            drawn += [one for topic in self.topics for one in topic.figures(self.cohort)]
        return [replace(one, caption=_without_resampling(one.caption)) for one in drawn]

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        yield "This is an external validation: the model was applied as it stands."
        if before := self.frozen.estimate.get(self.headline):
            yield (
                f"In its own study, the method's {self.frozen.basis.lower()} "
                f"{self.metric_word(self.headline)} was {self.headline_text(before[0])}."
            )
        yield from self._of_task.points(dataset, best)

    def design(self, runs: str) -> Iterator[str]:
        panel = listed(self.cohort.features, _MOST_FEATURES) or "no feature"
        yield (
            f"The final model of {self.method}, developed on {self.frozen.dataset} in the study "
            f"{self.frozen.study}, was applied to {self.cohort.name}. It uses {panel}. Nothing was "
            "refitted or recalibrated, and missing values were filled in as in development. The "
            "model had been built as follows."
        )

    def analysed(self) -> Iterator[str]:
        unit = "subjects" if self.cohort.subjects else "rows"
        yield f"The 95% intervals come from a jackknife over {unit}."
        yield "Each feature was compared with its summaries in the development rows."

    def topic_methods(self) -> Iterable[str]:
        """They tell how a study is run."""
        return ()

    def facts(self, dataset: DatasetInfo) -> str:
        sizes = zip(dataset.classes, dataset.class_sizes, strict=True)
        classes = listed((f"{name} ({counted(size, 'row')})" for name, size in sizes), 12)
        return sentences(
            super().facts(dataset),
            f"The target is {dataset.target}{f': {classes}' if classes else ''}.",
            f"The positive class is {dataset.classes[1]}." if len(dataset.classes) == 2 else "",
        )


def _without_resampling(text: str) -> str:
    """A borrowed caption, less its sentences on seeds and folds. A validation has neither."""
    parts = re.split(r"(?<=\.) ", text)
    return sentences(*(part for part in parts if not _OF_RESAMPLING.search(part)))
