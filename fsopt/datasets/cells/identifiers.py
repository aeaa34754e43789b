"""Columns that name or number the rows. In a file sorted by class they predict it perfectly."""

import re

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import FEWEST_SUBJECTS, is_named_as_id, spaced
from fsopt.slabs import slabs

MOST_LEVELS = 50
"""A column with more different words is an id or free text."""
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?)([ T].*)?"
)
_LONG_COUNT = 20
"""This many whole numbers are seldom all distinct or rising by chance, and outnumber visits."""
_MOST_RESTARTS = 10
"""A count that starts again more often does so for each subject, and not for each class."""
HEAD_CELLS = 200
"""Enough of a column's cells to tell what kind it is."""
_EARLIEST_DAY = 10_000
"""1927 as a spreadsheet's day number. Smaller numbers are years or durations."""
_FEWEST_STEPPED = 6
"""Fewer measurements can go up in ones by chance."""
_STEPS_OF_ONE = 0.8
"""Short of 1, since rows get deleted and a count may start again."""
_LOST_FIRST_ROWS = 2
"""A count may start this late, since rows get deleted."""
_AGE = re.compile(r"\bage\b|年龄")
LONG_ID = 1000
"""Few measurements are whole numbers that never fall below this."""
_NEARLY_DISTINCT = 0.9
"""Short of 1, since some subjects come twice."""
_WIDEST_SPAN = 1.25
"""Shuffled row numbers span little more than there are rows, even after some are deleted."""
_LIKELY_STEPS = 0.75
"""Looser than `_STEPS_OF_ONE`, since it judges the first rows only."""
_NARROWEST_SPAN = 0.8
"""Distinct whole numbers span at least as much as there are rows, less any gaps."""


def is_date(words: np.ndarray) -> bool:
    some = [word for word in words[:HEAD_CELLS] if word]
    return 2 * sum(bool(_DATE.fullmatch(word)) for word in some) > len(some)


def is_serial_date(name: str, numbers: np.ndarray) -> bool:
    """A date that has lost its format, and shows as a spreadsheet's day number or as 20240131."""
    if "date" not in name.lower() or "date" not in spaced(name).split():
        return False
    return bool(np.fmin.reduce(numbers) > _EARLIEST_DAY)


def has_too_many_levels(words: np.ndarray) -> bool:
    levels = len({word.casefold() for word in set(words)} - {""})
    return levels > MOST_LEVELS or (levels > FEWEST_SUBJECTS and 2 * levels > len(words))


def _starts_anywhere(numbers: np.ndarray) -> bool:
    """A count goes back to its start. Age at yearly visits goes back to another subject's age."""
    rising = numbers if np.median(np.diff(numbers)) > 0 else numbers[::-1]
    starts = rising[1:][np.diff(rising) < 0]
    return (starts > rising.min() + _LOST_FIRST_ROWS).sum() > max(1, len(starts) / 2)


def _is_running(numbers: np.ndarray, is_first_unnamed: bool) -> bool:
    rows, steps = len(numbers), np.diff(numbers)
    distinct = len(np.unique(numbers))
    if rows >= _FEWEST_STEPPED and (np.abs(steps) == 1).mean() >= _STEPS_OF_ONE:
        if _starts_anywhere(numbers) and distinct < _NEARLY_DISTINCT * rows:
            return False
        # The count may start again in each class, but not with each subject's visits.
        return 2 * distinct >= rows or distinct >= max(_LONG_COUNT, rows / _MOST_RESTARTS)
    if rows < _LONG_COUNT:
        return False
    if is_first_unnamed and numbers.min() >= LONG_ID and distinct >= _NEARLY_DISTINCT * rows:
        return True
    return distinct == rows and bool((steps > 0).all() or np.ptp(numbers) < _WIDEST_SPAN * rows)


def _first_look(head: np.ndarray, rows: int) -> np.ndarray:
    """Which columns start with whole numbers, and which of them start as a count of rows might."""
    whole = ((head == np.rint(head)) | np.isnan(head)).all(axis=0) & ~np.isnan(head).all(axis=0)
    with np.errstate(invalid="ignore"):
        steps = np.diff(head, axis=0)
        span = np.fmax.reduce(head) - np.fmin.reduce(head)
    counting_steps = ((steps > 0) | (steps == -1) | np.isnan(steps)).sum(axis=0)
    climbs = counting_steps >= _LIKELY_STEPS * len(steps)
    is_shuffled = (span >= _NARROWEST_SPAN * len(head)) & (span < _WIDEST_SPAN * rows)
    return np.array([whole, climbs | is_shuffled])


def numeric_identifiers(grid: Grid) -> set[int]:
    """Columns of whole numbers that are named as ids, or that count the rows."""
    if grid.places.turned:
        return set()
    head = grid.values[:HEAD_CELLS]
    # Cheap tests first, since a table of counts has whole numbers in every column.
    whole, likely = np.hstack(
        [_first_look(head[:, slab], len(grid.values)) for slab in slabs(*head.T.shape)]
    )
    likely[0] = True
    found = set()
    for column in np.flatnonzero(whole).tolist():
        name, numbers = grid.names[column], grid.values[:, column]
        if likely[column] or not name[-1].isdigit() or name.lower().startswith("unnamed"):
            numbers = numbers[np.isfinite(numbers)]
            may_count = likely[column] and not _AGE.search(spaced(name))
            if is_named_as_id(name, numbers) or (
                may_count and _is_running(numbers, column == 0 and not grid.places.headed)
            ):
                found.add(column)
    return found
