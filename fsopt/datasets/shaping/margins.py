"""Rows that are no samples: units, repeats of the header, and totals or remarks at the foot."""

import re

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.formats.content import HEAD_ROWS
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.header import word_shape
from fsopt.wording import listed

_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|sem|min|max|count) ?:?"
)
_FOOT_ROWS = 20
"""Totals and remarks take fewer rows than this."""
_LAST_SAFE_ROW = 2
"""Rows up to this index are data, and show what the first column's cells look like."""
_REMARK_CELLS = 2
"""A remark fills a label and a text at most, and no more than a third of a row."""


def margins_note(grid: Grid, rows: list[int]) -> str:
    lines = listed(map(str, grid.places.lines[rows]))
    return f"Left out as units, headings, totals or remarks: row {lines} of {grid.origin}."


def without_margins(grid: Grid, fills: np.ndarray) -> Shaped:
    """`fills` is the number of filled cells in each row."""
    words = dict(sorted(grid.words.items()))
    if not words:
        return Shaped(grid)
    numeric = ~np.isnan(grid.values[1 : HEAD_ROWS + 1]).all(axis=0)
    data = ~np.logical_and.reduce([cells == grid.names[j] for j, cells in words.items()])
    data |= ~np.isnan(grid.values).all(axis=1)
    units = sum(bool(cells[0]) for j, cells in words.items() if numeric[j])
    recurs = any(cells[0] and cells[0] in cells[1:] for j, cells in words.items() if not numeric[j])
    if (
        grid.places.headed
        and 2 * units > numeric.sum()
        and np.isnan(grid.values[0]).all()
        and not recurs
    ):
        data[0] = False
    for row in range(len(data) - 1, max(_LAST_SAFE_ROW, len(data) - _FOOT_ROWS), -1):
        cells = next((cells for cells in words.values() if cells[row]), None)
        if cells is None or (cells == cells[row]).sum() > 1:
            break
        is_remark = (
            fills[row] <= min(_REMARK_CELLS, len(grid.names) // 3)
            and cells is words.get(0)
            and word_shape(cells[row]) not in map(word_shape, cells[: _LAST_SAFE_ROW + 1])
        )
        if not (is_remark or _SUMMARY.fullmatch(cells[row])):
            break
        data[row] = False
    if data.all() or not data.any():
        return Shaped(grid)
    return Shaped(grid.take_rows(data), notes=(margins_note(grid, np.flatnonzero(~data).tolist()),))
