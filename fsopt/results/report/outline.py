"""What a report holds, in order. A task derives its own from this, and adds what only it has."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import ClassVar

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures import across, search
from fsopt.results.report.figures import scores as score_figures
from fsopt.results.report.figures.sheet import Drawing, house_style
from fsopt.results.report.study import MOST_DRAWN_DATASETS, Study
from fsopt.results.report.tables import scores, selection, tests
from fsopt.results.report.tables.exhibit import Exhibit
from fsopt.results.report.topic import Notice, Topic
from fsopt.wording import counted


class Outline(Study):
    expected: ClassVar[tuple[str, ...]] = ()
    """Tables whose absence the page mentions."""
    paired_test = "Wilcoxon's signed-rank test over seeds"
    topic_kinds: ClassVar[tuple[type[Topic], ...]] = ()

    @cached_property
    def topics(self) -> list[Topic]:
        return [kind(self) for kind in self.topic_kinds]

    @property
    def several(self) -> bool:
        return len(self.manifest.distinct_datasets) > 1

    def tables(self) -> Iterator[Exhibit]:
        several = self.side_by_side or self.several
        if several:
            yield scores.means(self)
        yield from self.score_tables()
        if several:
            yield from tests.p_values(self)
        yield from self.test_tables()
        yield from self.selection_tables()
        yield from self.data_tables()
        for topic in self.topics:
            yield from topic.tables()
        yield scores.missing(self)
        yield from scores.timings(self)

    def score_tables(self) -> Iterable[Exhibit]:
        if not self.side_by_side:
            yield scores.spreads(self, "Scores")

    def test_tables(self) -> Iterable[Exhibit]:
        if not self.side_by_side:
            yield tests.pairs(self)
        yield from tests.ranks(self)
        yield tests.permutations(self)

    def selection_tables(self) -> Iterable[Exhibit]:
        return selection.tables(self)

    def data_tables(self) -> Iterable[Exhibit]:
        return ()

    @property
    def drawn_datasets(self) -> list[DatasetInfo]:
        """Those that get figures of their own."""
        apart = len(self.datasets) == 1 or not self.side_by_side
        return self.datasets[:MOST_DRAWN_DATASETS] if apart else []

    def drawings(
        self, datasets: list[DatasetInfo] | None = None, overall: bool = True
    ) -> list[Drawing]:
        """All of them, unless the work is shared out."""
        with house_style():
            drawn = list(self.overall_figures()) if overall else []
            for dataset in self.drawn_datasets if datasets is None else datasets:
                drawn += score_figures.figures(self, dataset)
                drawn += self.dataset_figures(dataset)
                for topic in self.topics:
                    drawn += topic.figures(dataset)
                drawn += search.figures(self, dataset)
        return drawn

    def overall_figures(self) -> Iterator[Drawing]:
        if self.several:
            yield from across.figures(self)
        elif len(self.datasets) > 1:
            yield from across.convergence_figures(self)

    def dataset_figures(self, dataset: DatasetInfo) -> Iterable[Drawing]:
        return ()

    def points(self, dataset: DatasetInfo, best: str) -> Iterable[str]:
        """What the finding says of a dataset's best method, besides its score and its rivals."""
        return ()

    def empty_panels(self, dataset: DatasetInfo) -> Iterable[str]:
        return ()

    def doubts(self, dataset: DatasetInfo, method: str) -> str:
        """Why a method's features may mean nothing, if there is such a reason."""
        return ""

    def remarks(self, described: list[DatasetInfo]) -> Iterable[str]:
        """The finding's last words."""
        return ()

    def design(self, runs: str) -> Iterable[str]:
        """The first sentences of the methods. `runs` names the seeds."""
        return [f"Each method ran once for each of {runs}."]

    def analysed(self) -> Iterable[str]:
        """Sentences on the task's own statistics."""
        return ()

    def topic_methods(self) -> Iterable[str]:
        return [text for topic in self.topics for text in topic.methods()]

    def notices(self) -> Iterable[Notice]:
        """Besides those of its topics."""
        return ()

    @property
    def scope(self) -> str:
        counts = {self.unit: len(self.manifest.distinct_datasets), "method": len(self.labels)}
        counts["seed"] = len(self.manifest.seeds)
        task = self.manifest.task.capitalize()
        return f"{task}: {', '.join(counted(count, noun) for noun, count in counts.items())}"

    def facts(self, dataset: DatasetInfo) -> str:
        subjects = f" from {counted(dataset.subjects, 'subject')}" if dataset.subjects else ""
        features = counted(len(dataset.features), "feature")
        return f"{counted(dataset.rows, 'row')}{subjects}, {features}."
