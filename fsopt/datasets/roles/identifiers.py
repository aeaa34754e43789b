"""Columns that name or number the rows. In a file sorted by class they predict it perfectly."""

import re

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import FEWEST_SUBJECTS, is_named_as_id, spaced
from fsopt.slabs import slabs

MOST_LEVELS = 50
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d\d(\d\d)?)([ T].*)?"
)


def is_date(words: np.ndarray) -> bool:
    some = [word for word in words[:200] if word]
    return 2 * sum(bool(_DATE.fullmatch(word)) for word in some) > len(some)


def is_serial_date(name: str, numbers: np.ndarray) -> bool:
    """A date that has lost its format, and shows as a spreadsheet's day number or as 20240131."""
    if "date" not in name.lower() or "date" not in spaced(name).split():
        return False
    return bool(np.fmin.reduce(numbers) > 10_000)


def has_too_many_levels(words: np.ndarray) -> bool:
    levels = len({word.casefold() for word in set(words)} - {""})
    return levels > MOST_LEVELS or (levels > FEWEST_SUBJECTS and 2 * levels > len(words))


def _is_running(numbers: np.ndarray, is_first_unnamed: bool) -> bool:
    rows, steps = len(numbers), np.diff(numbers)
    distinct = len(np.unique(numbers))
    if rows >= 6 and (np.abs(steps) == 1).mean() >= 0.8:
        # The count may start again in each class, but not with each subject's visits.
        return 2 * distinct >= rows or distinct >= max(20, rows / 10)
    if rows < 20:
        return False
    if is_first_unnamed and numbers.min() >= 1000 and distinct >= 0.9 * rows:
        return True
    return distinct == rows and bool((steps > 0).all() or np.ptp(numbers) < 1.25 * rows)


def _first_look(head: np.ndarray, rows: int) -> np.ndarray:
    """Which columns start with whole numbers, and which of them start as a count of rows might."""
    whole = ((head == np.rint(head)) | np.isnan(head)).all(axis=0) & ~np.isnan(head).all(axis=0)
    with np.errstate(invalid="ignore"):
        steps = np.diff(head, axis=0)
        span = np.fmax.reduce(head) - np.fmin.reduce(head)
    climbs = ((steps > 0) | (steps == -1) | np.isnan(steps)).sum(axis=0) >= 0.75 * len(steps)
    return np.array([whole, climbs | ((span >= 0.8 * len(head)) & (span < 1.25 * rows))])


def numeric_identifiers(grid: Grid) -> set[int]:
    """Columns of whole numbers that are named as ids, or that count the rows."""
    if grid.places.turned:
        return set()
    head = grid.values[:200]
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
            if is_named_as_id(name, numbers) or (
                likely[column] and _is_running(numbers, column == 0 and not grid.places.headed)
            ):
                found.add(column)
    return found
