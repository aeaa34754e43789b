"""One subject of a report: its tables, figures and sentences, kept together."""

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import ClassVar

from fsopt.results.discovery import listed_in
from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.study import Study
from fsopt.results.report.tables.exhibit import Exhibit

Notice = tuple[str, str, list[str]]
"""What a reader must know first: a title, a text and details."""


class Section(IntEnum):
    """The reader's questions, in order."""

    DATA = auto()
    ANSWER = auto()
    MARKERS = auto()
    TRUST = auto()
    MODEL = auto()
    METHODS = auto()
    APPENDIX = auto()


class Topic:
    """Any of the study's tables may be absent, and the topic then gives nothing."""

    section: ClassVar[Section]

    def __init__(self, study: Study) -> None:
        self.study = study

    def tables(self) -> Iterable[Exhibit]:
        return ()

    def figures(self, dataset: DatasetInfo) -> Iterable[Drawing]:
        return ()

    def points(self, dataset: DatasetInfo, best: str) -> Iterable[str]:
        """What the finding says of it, given the dataset's best method."""
        return ()

    def methods(self) -> Iterable[str]:
        """Sentences for the methods paragraph."""
        return ()

    def notices(self) -> Iterable[Notice]:
        return ()


def topics_in(*packages: str) -> tuple[type[Topic], ...]:
    """The TOPICS of each module in these packages, by section."""
    found = (topic for package in packages for topic in listed_in(package, "TOPICS"))
    return tuple(sorted(found, key=lambda topic: topic.section))
