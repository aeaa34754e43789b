"""A column read as numbers, which may carry a unit."""

import re

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.messages import FixableError
from fsopt.datasets.cells.values import MISSING_AMONG_NUMBERS, ZERO_OR_MISSING, is_long_id, parse
from fsopt.errors import InputError

LARGEST = 1e150
"""Squares of larger numbers overflow when a column is scaled."""
# A number with something around it: <0.5, $12, 97%, 5 mg/L.
QUANTITY = re.compile(
    r"([<>≤≥~=$€£¥ ]*)([-+\u2212]?[0-9.,][0-9.,' ]*?) ?((?:[%°$€£*]|[^\W\d_])[^\s\d]*[23]?)?"
)
_BOUNDS = ("<", ">", "≤", "≥")


def real_words(cells: np.ndarray) -> list[str]:
    distinct = dict.fromkeys(cells)
    return [word for word in distinct if word and word.casefold() not in MISSING_AMONG_NUMBERS]


def quantity(word: str, decimal: str) -> tuple[str, float] | None:
    """What stands around the number in `word`, and that number."""
    found = QUANTITY.fullmatch(word)
    if found is None or isinstance(number := parse(found[2], decimal), str):
        return None
    return found[1].strip() + (found[3] or ""), number


def measurement(word: str, decimal: str) -> tuple[str, float] | None:
    """The unit and the number of 5 mg or 7%, which is 0.07. A bound, such as <5, is none."""
    found = quantity(word, decimal)
    if found is None or found[0].startswith(_BOUNDS):
        return None
    unit, number = found
    # Shifting the digits gives the very number that a workbook stores for a percentage.
    return unit, float(f"{number:.15f}e-2") if unit == "%" else number


def as_numbers(grid: Grid, column: int) -> tuple[np.ndarray, str] | None:
    """A column's numbers and the unit that every cell carries, or None if it holds words."""
    values, cells = grid.values[:, column], grid.words.get(column)
    if cells is None:
        return values, ""
    words = real_words(cells)
    has_numbers = not np.isnan(values).all()
    if not words:
        return (values, "") if has_numbers or len(set(cells) - {""}) < 2 else None
    if all(map(is_long_id, words)):
        return np.where(np.isin(cells, words), [parse(f"{cell}.0") for cell in cells], values), ""
    if has_numbers or (first := measurement(words[0], grid.decimal)) is None:
        return None
    unit, numbers = first[0], {}
    for word in words:
        found = measurement(word, grid.decimal)
        if found is None or found[0] != unit:
            return None
        numbers[word] = found[1]
    return np.array([numbers.get(cell, np.nan) for cell in cells]), unit


def stray_cell(grid: Grid, column: int) -> tuple[str, str]:
    """The place and the text of the first word in a column of numbers."""
    cells = grid.words[column]
    word = next(iter(real_words(cells)), None) or next(filter(None, cells))
    return grid.where(int(np.argmax(cells == word)), column), word


def refuse_none(grid: Grid, column: int) -> None:
    """Among numbers, "none" may be a count of 0 or a missing value, and only the user knows."""
    cells = grid.words.get(column, np.empty(0))
    words = [word for word in dict.fromkeys(cells) if word.casefold() in ZERO_OR_MISSING]
    if not words or (read := as_numbers(grid, column)) is None or np.isnan(read[0]).all():
        return
    word, values = words[0], read[0][~np.isnan(read[0])]
    # Numbers that start near 0 and never reach it have left that place for the word.
    is_count = 0 < values.min() <= np.ptp(values) + 1
    raise FixableError(
        f"{grid.where(int(np.argmax(cells == word)), column)}: {word!r} among numbers may mean 0 "
        f"or missing. Say which: add `replace: {{{word!r}: 0}}` or `missing: [{word!r}]` to the "
        "dataset.",
        **({"replace": {word: 0}} if is_count else {"missing": [word]}),
    )


def refuse_infinity(grid: Grid, values: np.ndarray, columns: list[int]) -> None:
    if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > LARGEST:
        row, at = np.argwhere(np.abs(values) > LARGEST)[0]
        raise InputError(
            f"{grid.where(row, columns[at])}: {values[row, at]} is infinite or too large to "
            f"compute with. Correct the cell, or set `missing: ['{values[row, at]}']`."
        )
