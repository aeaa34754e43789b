"""Values that stand on a subject's first row only, as REDCap and merged cells write them."""

from collections.abc import Sequence

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.labels import labels_of, refuse_gaps
from fsopt.datasets.cells.partitions import combined, first_rows, is_in_blocks, keyed
from fsopt.datasets.cells.subject_names import OFTEN_BLANK, rows_above
from fsopt.datasets.shaping.gathering import (
    NO_ROW,
    differing,
    filled_cells,
    first_filled,
    gathered,
    present,
    two_rows,
)
from fsopt.datasets.spec import Part
from fsopt.errors import InputError

REDCAP_COLUMNS = (
    *("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"),
    *("Repeat Instrument", "Repeat Instance"),
)
"""These say which form a row is from, in an export of codes and in one of labels."""
_ENOUGH_SUBJECTS = 10
"""A sparse column does not fall on this many first rows, and on no other, by chance."""


def subject_codes(grid: Grid, part: Part) -> np.ndarray:
    """Codes in order of first appearance. Each file has its own subjects."""
    labels = labels_of(grid, part, "groups")
    blank = labels == ""
    if blank.mean() >= OFTEN_BLANK and len(set(labels[~blank])) == (~blank).sum():
        labels = labels[rows_above(blank)]
    refuse_gaps(grid, part, "groups", labels)
    return combined(keyed(labels)[0], grid.places.file_codes)


def refuse_ids_restarting(grid: Grid, subjects: np.ndarray, part: Part) -> None:
    """Where each study of `part` numbers its own subjects, joining visits would join strangers."""
    labels = labels_of(grid, part, "studies")
    labels = labels[rows_above(labels == "")]
    studies, opening = combined(keyed(labels)[0], grid.places.file_codes), first_rows(subjects)
    recurs = studies != studies[opening][subjects]
    if is_in_blocks(studies) and (2 * np.bincount(studies, recurs) > np.bincount(studies)).any():
        row = int(recurs.argmax())
        raise InputError(
            f"per_subject: the subjects' ids come round again in study {labels[row]!r}, as in "
            f"{two_rows(grid, subjects, row)}. If these are different people, give them different "
            "ids, or list a file for each study under `sources:`. If they are the same people, "
            "sort the rows by subject."
        )


def columns_written_once(grid: Grid, subjects: np.ndarray, firsts: np.ndarray) -> list[int]:
    """Those filled only in `firsts`, which has a row of each subject.

    A value on a later row never counts, since it was not known at the visits before.
    """
    repeated = np.bincount(subjects) > 1
    if not repeated.any():
        return []
    filled = filled_cells(grid)
    is_once = filled.sum(axis=0) == filled[firsts].sum(axis=0)
    is_once &= filled[firsts[repeated]].sum(axis=0) >= min(_ENOUGH_SUBJECTS, repeated.sum() / 2)
    return np.flatnonzero(is_once).tolist()


def heading_rows(grid: Grid, subjects: np.ndarray) -> np.ndarray:
    """The first rows, if they only describe their subjects, and the visits all come below."""
    grid = grid.without(present(grid, REDCAP_COLUMNS))
    rows = first_rows(subjects)[np.bincount(subjects) > 1]
    filled = filled_cells(grid)
    on_first = filled[rows].any(axis=0)
    is_heading = np.zeros(len(subjects), bool)
    if (filled.any(axis=0) & ~on_first).any():
        is_heading[rows] = not (on_first & differing(grid, subjects).any(axis=0)).any()
    return is_heading


def spread(
    grid: Grid, subjects: np.ndarray, columns: Sequence[int], outcome: Sequence[int] = ()
) -> Grid:
    """With each subject's value of `columns` in its empty cells.

    A heading is no sample, so it hands the columns of `outcome` on to the visits.
    """
    if not columns:
        return grid
    own = np.arange(len(subjects))
    rows = np.repeat(own[:, None], len(grid.names), axis=1)
    filled = filled_cells(grid.take_columns(columns))
    rows[:, columns] = np.where(filled, own[:, None], first_filled(filled, subjects)[subjects])
    if handed_on := [column for column in outcome if column in columns]:
        rows[np.ix_(heading_rows(grid, subjects), np.array(handed_on))] = NO_ROW
    return gathered(grid, rows, own)
