"""A table for reading: plain text in cells, which each format escapes in its own way."""

from collections.abc import Callable
from dataclasses import dataclass

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.study import Study
from fsopt.results.report.words import sentences

Rows = list[list[str]]
TEXT_WIDTH, HEADER_WIDTH = 36, 22


class Bold(str):
    pass


def bold_if(condition: bool, text: str) -> str:
    return Bold(text) if condition else text


@dataclass(frozen=True)
class Exhibit:
    name: str
    title: str
    header: list[str]
    groups: list[Rows]
    """Rows that belong together."""
    note: str = ""
    keys: int = 1
    """How many leading columns name a row. They repeat when a wide table is split."""
    ends_in_text: bool = False

    @property
    def widths(self) -> list[int]:
        """Of each column in characters, with a gap, once long texts have wrapped."""
        rows = [row for group in self.groups for row in group]
        return [
            2 + min(max(min(len(name), HEADER_WIDTH), *(len(row[at]) for row in rows)), TEXT_WIDTH)
            for at, name in enumerate(self.header)
        ]

    def is_text(self, column: int) -> bool:
        return column < self.keys or (self.ends_in_text and column == len(self.header) - 1)


def over_datasets(
    study: Study,
    name: str,
    title: str,
    header: list[str],
    rows_of: Callable[[DatasetInfo], Rows],
    note: str = "",
    keys: int = 1,
    ends_in_text: bool = False,
) -> Exhibit:
    """One table for all datasets. Each row starts with a method; several datasets add a column."""
    found = [(dataset, rows) for dataset in study.datasets if (rows := rows_of(dataset))]
    groups = [rows for _, rows in found]
    methods = {row[0] for rows in groups for row in rows}
    note = sentences(note, study.cautions((dataset for dataset, _ in found), methods))
    first, *others = study.manifest.distinct_datasets
    if others:
        header, keys = [study.unit.capitalize(), *header], keys + 1
        groups = [headed(dataset.title, rows) for dataset, rows in found]
    else:
        title += f" on {first.name}"
        if len(found) > 1:
            header, keys = ["Validation", *header], keys + 1
            groups = [headed(dataset.estimate_name, rows) for dataset, rows in found]
    return Exhibit(name, title, header, groups, note, keys, ends_in_text)


def headed(name: str, rows: Rows) -> Rows:
    """Rows with a first column that names them once."""
    return [["" if at else name, *row] for at, row in enumerate(rows)]
