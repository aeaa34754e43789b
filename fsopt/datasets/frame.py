"""A file's cells under their column names, before any column has a role."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fsopt.datasets.cells import label_key, natural_order, spell, split_cells, tidy
from fsopt.errors import InputError, choices
from fsopt.slabs import slabs
from fsopt.wording import quoted

MAX_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 100_000_000


class FixableError(InputError):
    """An error that more keys in the spec would settle. `fsopt init` writes those keys."""

    def __init__(self, message: str, **fixes: Any) -> None:
        super().__init__(message)
        self.fixes = fixes


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{origin} has about {rows:,} rows and {columns:,} columns. The limits are "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Save the part that you need as a smaller file."
        )


def notes_naming(names_by_text: Mapping[str, Sequence[str]]) -> list[str]:
    """Each text that has any names, with them listed in place of its braces."""
    return [text.format(quoted(names)) for text, names in names_by_text.items() if names]


def numbered(width: int) -> list[str]:
    """Names for the columns of a file that has none."""
    return [f"x{position}" for position in range(1, width + 1)]


def no_words(rows: int) -> np.ndarray:
    return np.full(rows, "", dtype=object)


def _as_view(positions: np.ndarray) -> np.ndarray | slice:
    """An index that copies nothing, if the positions follow one another."""
    is_run = len(positions) and (np.diff(positions) == 1).all()
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def code(labels: Sequence[str] | np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes (-1 for missing) and sorted levels. Each level takes its commonest spelling."""
    tally = Counter(labels)
    tally.pop("", None)
    keys = {label: label_key(label) for label in tally}
    spelling: dict[str, str] = {}
    for label in sorted(tally, key=lambda label: (-tally[label], label)):
        spelling.setdefault(keys[label], label)
    levels = tuple(sorted(spelling.values(), key=natural_order))
    position = {keys[level]: index for index, level in enumerate(levels)}
    codes = {label: position[key] for label, key in keys.items()} | {"": -1}
    return np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels)), levels


@dataclass(kw_only=True)
class Frame:
    origin: str
    names: list[str]
    values: np.ndarray
    """Rows by columns. NaN where a cell is missing or holds a word. Frames share their arrays."""
    words: dict[int, np.ndarray] = field(default_factory=dict)
    """For each column with any word: its words, and "" in its other cells."""
    lines: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Each row's number in its file."""
    files: np.ndarray | None = None
    """Each row's file, where there are several."""
    parts: np.ndarray | None = None
    """The position of that file among those stacked."""
    headed: bool = True
    turned: bool = False
    """The file has its features in rows."""
    decimal: str = "."
    aside: set[str] = field(default_factory=set)
    """Annotations of the samples, which are features only on request."""
    unshared: set[str] = field(default_factory=set)
    """Columns that some of the stacked files lack."""
    categorical: set[str] = field(default_factory=set)
    consumed: set[str] = field(default_factory=set)
    """Entries of `drop` that named a column of the file before it was turned."""
    credit: str = ""
    accession: str | None = None
    """The series, if this is a GEO series matrix."""
    supplements: Sequence[str] = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    """Spec keys that the source itself supplies."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self.lines):
            self.lines = np.arange(1, len(self.values) + 1)

    @classmethod
    def of(cls, origin: str, columns: Mapping[str, Any], **rest: Any) -> Self:
        """From whole columns, each of numbers or of words."""
        arrays = [np.asarray(column) for column in columns.values()]
        values = np.full((len(arrays[0]), len(arrays)), np.nan)
        words = {}
        for position, array in enumerate(arrays):
            if array.dtype.kind in "OU":
                words[position] = array.astype(object)
            else:
                values[:, position] = array
        return cls(origin=origin, names=list(columns), values=values, words=words, **rest)

    @classmethod
    def of_labels(cls, columns: Mapping[str, Sequence[str]], origin: str = "") -> Self:
        """Annotations of the samples, from columns of text that may spell numbers."""
        split = [split_cells(cells, ".") for cells in columns.values()]
        return cls(
            origin=origin,
            names=list(columns),
            values=np.column_stack([numbers for numbers, _ in split]),
            words={column: words for column, (_, words) in enumerate(split) if words.any()},
            aside=set(columns),
        )

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            found.setdefault(name.casefold(), []).append(position)
        return found

    def named(self, name: str) -> int | None:
        """The column of this name, or the only one that differs from it in case."""
        name = tidy(name)
        if name in self.positions:
            return self.positions[name]
        alike = self._folded.get(name.casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, key: str) -> int:
        """The column that the spec's `key` names, or gives by position."""
        if (position := self.named(name)) is not None:
            return position
        width = len(self.names)
        is_position = re.fullmatch(r"-?[0-9]{1,9}", name) and not self.turned
        if is_position and 0 < abs(int(name)) <= width:
            return int(name) - 1 if int(name) > 0 else width + int(name)
        if is_position or not self.headed:
            hint = f"Positions run from 1 to {width}, and -1 is the last."
            if not self.headed:
                hint += " The file seems to have no header; if it has, set `header: true`."
        else:
            hint = choices(name, sorted(self.names, key=lambda other: other not in self.aside))
        raise InputError(f"{key}: {self.origin} has no column {name!r}. {hint}")

    def labels(self, column: int) -> np.ndarray:
        """A column as text, with "" for missing."""
        numbers, inverse = np.unique(self.values[:, column], return_inverse=True)
        text = np.array([spell(number) for number in numbers.tolist()], dtype=object)[inverse]
        words = self.words.get(column)
        return text if words is None else np.where(words == "", text, words)

    def matrix(self, columns: Sequence[int]) -> np.ndarray:
        """A copy of these columns' numbers, stored row by row."""
        positions = np.array(columns, np.intp)
        X = np.empty((len(self.values), len(columns)))
        for slab in slabs(*self.values.shape):
            X[slab] = self.values[slab].take(positions, axis=1)
        return X

    def row_name(self, row: int) -> str:
        file = self.origin if self.files is None else self.files[row]
        return f"{file}, {'column' if self.turned else 'row'} {self.lines[row]}"

    def where(self, row: int, column: int) -> str:
        return f"{self.row_name(row)}, {'row' if self.turned else 'column'} {self.names[column]!r}"

    def take_rows(self, keep: np.ndarray) -> Self:
        if keep.dtype == bool and keep.all():
            return self
        rows = _as_view(np.arange(len(self.values))[keep])
        words = {column: cells[rows] for column, cells in self.words.items()}
        return replace(
            self,
            values=self.values[rows],
            words={column: cells for column, cells in words.items() if cells.any()},
            lines=self.lines[keep],
            files=None if self.files is None else self.files[keep],
            parts=None if self.parts is None else self.parts[keep],
        )

    def take_columns(self, keep: Sequence[int]) -> Self:
        return replace(
            self,
            names=[self.names[column] for column in keep],
            values=self.values[:, _as_view(np.array(keep, np.intp))],
            words={new: self.words[old] for new, old in enumerate(keep) if old in self.words},
        )

    def without(self, columns: Iterable[int]) -> Self:
        gone = set(columns)
        kept = [column for column in range(len(self.names)) if column not in gone]
        return self.take_columns(kept) if gone else self

    def beside(self, other: "Frame") -> Self:
        """This frame with the columns of `other` after its own."""
        width = len(self.names)
        return replace(
            self,
            names=self.names + other.names,
            values=np.hstack([self.values, other.values]),
            words=self.words | {width + column: cells for column, cells in other.words.items()},
            aside=self.aside | other.aside,
            categorical=self.categorical | other.categorical,
            notes=self.notes + other.notes,
        )
