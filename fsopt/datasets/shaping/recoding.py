"""The spec's `missing` and `replace`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.numbers import as_numbers
from fsopt.datasets.cells.values import ZERO_OR_MISSING, label_key, parse


def _as_cell(text: str, grid: Grid) -> float | str:
    """A spec may write a number as YAML does, or as the file does."""
    return parse(text, grid.decimal if "," in text else ".")


def _cells_of(code: float, values: np.ndarray) -> np.ndarray:
    """True where a cell is this number. A single-precision column holds -99.9 as -99.90000153."""
    found = values == code
    with np.errstate(over="ignore"):
        if (single := float(np.float32(code))) != code:
            near = np.flatnonzero((values == single).any(axis=0))
            own = values[:, near]
            is_single = ((own.astype(np.float32) == own) | np.isnan(own)).all(axis=0)
            found[:, near] |= (own == single) & is_single
    return found


def _holds_grades(grid: Grid, column: int, recoded: Mapping[str, float]) -> bool:
    """Whether a column stays one of words after recoding."""
    is_recoded = all(label_key(word) in recoded for word in set(grid.words[column]) - {""})
    has_numbers = not np.isnan(grid.values[:, column]).all()
    return not is_recoded and not has_numbers and as_numbers(grid, column) is None


def recode(grid: Grid, missing: Sequence[str], numbers: Mapping[str, float]) -> Grid:
    """Apply the spec's `missing` and `replace` to every cell."""
    wanted = dict.fromkeys(missing, np.nan) | dict(numbers)
    if not wanted:
        return grid
    values, words = grid.values.copy(), {}
    for text, number in wanted.items():
        if not isinstance(old := _as_cell(text, grid), str):
            values[_cells_of(old, grid.values)] = number
    by_word = {label_key(text): number for text, number in wanted.items()}
    numbered_none = ZERO_OR_MISSING & set(map(label_key, numbers))
    for column, cells in grid.words.items():
        cells = cells.copy()
        for word in set(cells) - {""}:
            # Beside "mild" and "severe", "none" is a grade, whatever number it is elsewhere.
            if label_key(word) in numbered_none and _holds_grades(grid, column, by_word):
                continue
            if label_key(word) in by_word:
                hit = cells == word
                values[hit, column], cells[hit] = by_word[label_key(word)], ""
        if cells.any():
            words[column] = cells
    return replace(grid, values=values, words=words)


def recode_early(grid: Grid, missing: Sequence[str], numbers: Mapping[str, float]) -> Grid:
    """Before rows are joined. A number that is itself a code waits, or it would change twice."""
    codes = {_as_cell(text, grid) for text in (*missing, *numbers)}
    return recode(grid, missing, {text: new for text, new in numbers.items() if new not in codes})
