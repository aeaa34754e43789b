"""What a format takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fsopt.datasets.cells.declared import Declared

Row = Sequence[Any]
HEAD_ROWS = 100
"""Enough of a file's start to get past its titles and to see what its columns hold."""


@dataclass(frozen=True)
class Reading:
    """The spec's keys that say how to read one file."""

    sheet: str | None = None
    header: bool | int | None = None
    decimal: str | None = None
    encoding: str | None = None
    features_in_rows: bool = False
    wanted: str | None = None
    """A column that the table should have, which tells it from a workbook's other sheets."""


@dataclass(frozen=True)
class Typed:
    """Named columns. Each is an array of floats, or a list of cells with None for missing."""

    names: list[str]
    columns: list[Any]
    annotations: Sequence[str] = ()
    """The columns that describe the samples, and are features only on request."""


@dataclass(frozen=True)
class Written:
    """Rows of cells as they were written, among which the header is still to be found."""

    rows: Sequence[Row]
    header: int | None = None
    decimal: str | None = None
    """This and `header` are for a format that fixes them."""


class Separated(Protocol):
    """Like `Written`, but split on demand, since a large body is faster to read in one piece."""

    delimiter: str

    def rows(self) -> Sequence[Row]: ...

    def head(self) -> Sequence[Row] | None:
        """The first rows, if `body` is worth trying."""

    def body(
        self, start: int, width: int, decimal: str, is_turned: bool
    ) -> tuple[np.ndarray, dict[int, np.ndarray]] | None:
        """The numbers and words from row `start` on, or None if the rows are irregular."""


@dataclass(frozen=True)
class Matrix:
    """A table with its features in rows, and annotations of its samples."""

    table: Separated | None
    annotations: dict[str, list[str]]
    key: str
    """The annotation that holds the samples' ids."""


@dataclass(frozen=True)
class Content:
    cells: Typed | Written | Separated | Matrix
    declared: Declared = field(default_factory=Declared)
    notes: tuple[str, ...] = ()
    guessed_encoding: str | None = None
