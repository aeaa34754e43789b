"""A column, or a part of its cells, read as the subject of each row."""

import re
from dataclasses import dataclass

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.partitions import (
    combined,
    count,
    first_rows,
    keyed,
    pairs_within,
    renumbered,
)
from fsopt.datasets.cells.subject_names import OFTEN_BLANK, rows_above
from fsopt.datasets.cells.values import MISSING_AMONG_NUMBERS
from fsopt.datasets.roles.subjects.resemblance import Resemblance
from fsopt.datasets.spec import Part

ALIKE = 0.1
"""The likeness of rows from which a name that suggests a subject is believed."""
SAME_TARGET = 0.8
"""Short of 1, since a subject may fall ill between visits."""
_NO_ID = MISSING_AMONG_NUMBERS | {"", "unknown"}
_FIRST_NUMBERS = 3
"""Numberings start together if they start this close, since a first subject may drop out."""
_WIDEST_COUNT = 2
"""Ids that count up span less than this many times their number, even after drop-outs."""


@dataclass(frozen=True)
class Ids:
    part: Part
    column: int
    labels: np.ndarray
    codes: np.ndarray
    """A row with no id has a code of its own."""
    remarks: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """As the value of `groups:`."""
        name, pattern = self.part.column, self.part.pattern
        return f"{{column: {name!r}, pattern: '{pattern}'}}" if pattern else repr(name)

    @property
    def title(self) -> str:
        name = repr(self.part.column)
        return f"a part of {name}, such as {max(self.labels[:50])!r}" if self.part.pattern else name


@dataclass(frozen=True)
class Rows:
    """The rows in use, and what is known of them."""

    grid: Grid
    """With the rows that were left out, since one of those may hold a subject's only id."""
    chosen: np.ndarray
    cohorts: np.ndarray
    """A code for each row's file and study."""
    resemblance: Resemblance

    def ids(self, part: Part, column: int, labels: np.ndarray) -> Ids:
        """`labels` has one entry for each row of the grid."""
        remarks = []
        codes, keys = keyed(labels)
        is_blank = np.array([key in _NO_ID for key in keys])[codes]
        if self._stands_on_first_rows(labels, is_blank, column):
            above = rows_above(is_blank)
            labels, codes, is_blank = labels[above], codes[above], is_blank[above]
            remarks.append("An empty id was read as the one above it.")
        labels = np.where(is_blank, "", labels)[self.chosen]
        codes, is_blank = codes[self.chosen], is_blank[self.chosen]
        codes[is_blank] = len(keys) + np.arange(is_blank.sum())
        if self._is_numbered_by_cohort(labels, codes, column):
            codes = combined(codes, self.cohorts)
            remarks.append("Each cohort numbers its own subjects, so equal ids in two differ.")
        return Ids(part, column, labels, renumbered(codes), tuple(remarks))

    def _stands_on_first_rows(self, labels: np.ndarray, is_blank: np.ndarray, column: int) -> bool:
        """As merged cells are saved, rather than ids that were lost."""
        if not is_blank.any() or is_blank[first_rows(self.grid.places.file_codes)].any():
            return False
        runs = np.cumsum(~is_blank)
        sizes = np.bincount(runs)[1:]
        is_distinct = len(set(labels[~is_blank])) == len(sizes) > 1
        if is_distinct and sizes.min() > 1:
            return True
        pairs = pairs_within(runs[self.chosen])
        alike = self.resemblance.of_features(pairs, column).exceeds(ALIKE)
        # In a file sorted by class, any row has the class of the row above.
        is_common = is_distinct and is_blank.mean() >= OFTEN_BLANK
        return alike or (is_common and self.resemblance.of_target(pairs).exceeds(SAME_TARGET))

    def _is_numbered_by_cohort(self, labels: np.ndarray, codes: np.ndarray, column: int) -> bool:
        if not self.cohorts.any():
            return False
        firsts = first_rows(combined(codes, self.cohorts))
        first, second = (firsts[rows] for rows in pairs_within(codes[firsts]))
        if not len(first):
            return False
        if self.resemblance.of_features((first, second), column).exceeds(ALIKE):
            return False
        sharing = np.unique(self.cohorts[np.concatenate([first, second])])
        starts = [_start_of_count(labels[firsts[self.cohorts[firsts] == at]]) for at in sharing]
        slack = _FIRST_NUMBERS if count(codes[first]) > _FIRST_NUMBERS else 0
        return bool(np.ptp(starts) <= slack)


def numbers_in(labels: np.ndarray) -> np.ndarray:
    """The last number in each label, or NaN."""
    last = re.compile(r"([0-9]{1,15})[^0-9]*$")
    return np.array([float(found[1]) if (found := last.search(at)) else np.nan for at in labels])


def _start_of_count(labels: np.ndarray) -> float:
    """The first number of ids that count up with few gaps, or else NaN."""
    numbers = np.unique(numbers_in(labels[labels != ""]))
    return numbers[0] if np.ptp(numbers) < _WIDEST_COUNT * len(numbers) else np.nan
