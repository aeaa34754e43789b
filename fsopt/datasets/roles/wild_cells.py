"""Naming the cells that lie far from the rest of their column, as a code such as 999 does."""

import re
from collections.abc import Collection

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.messages import FixableError
from fsopt.datasets.cells.values import spell
from fsopt.outliers import tame_range
from fsopt.wording import counted

WIDE = 500
"""Past this many features a table holds genes or the like, where some extremes are normal."""
_CODE = re.compile(r"-?(9{2,}(\.9+)?|9+[78]|9{3,}0|8{2,}|7{2,})|-[19]|-10{2,}")
_MOST_NAMED = 3


def _is_wild(X: np.ndarray) -> np.ndarray:
    low, high = tame_range(X)
    wild = low > X
    wild |= high < X
    return wild


def _are_codes(values: np.ndarray) -> np.ndarray:
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([bool(_CODE.fullmatch(spell(at))) for at in distinct.tolist()], bool)[inverse]


def _named(grid: Grid, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> str:
    """The first cell of a few columns."""
    firsts = np.sort(np.unique(columns, return_index=True)[1])[:_MOST_NAMED]
    firsts = np.arange(len(rows)) if len(rows) <= _MOST_NAMED else firsts
    cells = [f"{values[at]:.10g} in {grid.where(rows[at], columns[at])}" for at in firsts]
    more = len(rows) - len(cells)
    return "; ".join(cells) + (f"; and {counted(more, 'more cell')}" if more else "")


def about_features(
    grid: Grid, X: np.ndarray, columns: list[int], categories: Collection[int]
) -> list[str]:
    wild = _is_wild(X)
    wild[:, list(categories)] = False
    rows, at = np.nonzero(wild)
    is_code = _are_codes(X[rows, at])
    shown = np.flatnonzero(is_code) if len(columns) > WIDE else np.argsort(~is_code, kind="stable")
    if not len(shown):
        return []
    rows, at = rows[shown], at[shown]
    return [
        "Far from the rest of their column: "
        f"{_named(grid, rows, np.array(columns)[at], X[rows, at])}. If such a value is a code "
        "for missing, list it under `missing:`. Otherwise the default scaling pulls it in."
    ]


def about_target(grid: Grid, y: np.ndarray, column: int) -> list[str]:
    """A regression target is scored as it stands, so a code in it stops the run."""
    rows = np.flatnonzero(_is_wild(y[:, None]))
    if not len(rows):
        return []
    if len(coded := rows[_are_codes(y[rows])]):
        codes = [spell(value) for value in np.unique(y[coded]).tolist()]
        raise FixableError(
            f"{grid.where(coded[0], column)}: {spell(y[coded[0]])} is far from the target's other "
            "values, and looks like a code for missing. Empty the cell, or add "
            f"`missing: [{', '.join(codes)}]` to the dataset, which applies to every column. "
            f"If it is a real value, write it as {y[coded[0]]:.2f}1.",
            missing=codes,
        )
    return [
        "Far from the target's other values: "
        f"{_named(grid, rows, np.full(len(rows), column), y[rows])}. A target is never pulled "
        "in, so such a value weighs heavily on the errors. `missing:` declares a code."
    ]


def about_times(grid: Grid, times: np.ndarray, column: int) -> list[str]:
    rows = np.flatnonzero(_is_wild(times[:, None]))
    if not len(rows):
        return []
    return [
        "Far from the other follow-up times: "
        f"{_named(grid, rows, np.full(len(rows), column), times[rows])}. If such a value is a "
        "code for missing, remove its row."
    ]
