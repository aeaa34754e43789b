"""A model's numbers from new cells, by the rules of the table that it was fitted on."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.numbers import LARGEST, measurement
from fsopt.datasets.cells.values import (
    MISSING_AMONG_NUMBERS,
    ZERO_OR_MISSING,
    decimal_evidence,
    is_long_id,
    label_key,
    spell,
    truth,
)
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.recoding import recode
from fsopt.datasets.table import Layout
from fsopt.errors import InputError, choices


class CellError(Exception):
    def __init__(self, row: int, reason: str) -> None:
        self.row, self.reason = row, reason


class UnknownLevelError(CellError):
    """The first unknown category of a column whose other rows can be used."""

    def __init__(self, rows: np.ndarray, reason: str, values: np.ndarray) -> None:
        super().__init__(int(rows.argmax()), reason)
        self.rows, self.values = rows, values


def _code_of(label: str, levels: Sequence[str]) -> float:
    if not label:
        return math.nan
    for alike in (label_key, truth):
        keys = list(map(alike, levels))
        if all(keys) and alike(label) in keys:
            return float(keys.index(alike(label)))
    raise InputError(f"the model has never seen {label!r}. {choices(label, levels)}")


def _number_of(word: str, unit: str, decimal: str) -> float:
    """A word among numbers: one with the training file's unit, or a way to write a gap."""
    if word.casefold() in ZERO_OR_MISSING:
        raise InputError(f"{word!r} may mean 0 or a missing value. Write 0, or leave it empty.")
    if word.casefold() in MISSING_AMONG_NUMBERS:
        return math.nan
    if is_long_id(word):
        return float(word)
    own_unit, number = measurement(word, decimal) or ("", math.nan)
    if not own_unit:
        if decimal_evidence([word])[0] not in (None, decimal):
            raise InputError(f"{word!r} has another decimal mark than the other values.")
        raise InputError(f"{word!r} is not a number. Correct it, or leave it empty.")
    if own_unit != unit:
        wanted = f"has {unit}" if unit else "has plain numbers"
        raise InputError(f"{word!r} is in {own_unit}, where the training table {wanted}.")
    return number


def _feature(grid: Grid, column: int, levels: Sequence[str], unit: str) -> np.ndarray:
    values = grid.values[:, column].copy()
    cells = grid.labels(column) if levels else grid.words.get(column, np.empty(0, object))
    meanings, unknown = {}, {}
    for cell in filter(None, dict.fromkeys(cells)):
        try:
            meanings[cell] = (
                _code_of(cell, levels) if levels else _number_of(cell, unit, grid.decimal)
            )
        except InputError as error:
            if not levels:
                raise CellError(int(np.argmax(cells == cell)), str(error)) from None
            meanings[cell], unknown[cell] = math.nan, str(error)
    values[np.flatnonzero(cells != "")] = [meanings[cell] for cell in cells if cell]
    if unknown:
        rows, reason = np.array([cell in unknown for cell in cells]), next(iter(unknown.values()))
        # Where no row is left, the column is written in another way, which is the file's fault.
        raise CellError(0, reason) if rows.all() else UnknownLevelError(rows, reason, values)
    if (huge := np.abs(values) > LARGEST).any():
        raise CellError(int(huge.argmax()), "the value is infinite or too large to compute with.")
    return values


def _refuse_bare_numbers(values: np.ndarray) -> None:
    if (bare := np.abs(values) > 0).any():
        raise CellError(
            int(bare.argmax()),
            f"{spell(values[bare][0])} has no % sign, so it could be a percentage or a fraction. "
            "Write a percentage with its sign, as the training table does.",
        )


def feature_values(
    grid: Grid,
    columns: Sequence[int],
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    layout: Layout,
    fractions: bool = False,
) -> tuple[np.ndarray, dict[int, CellError]]:
    """From raw cells to rows, for a file and a form alike. Also each feature's first fault.

    With `fractions`, 0.35 may stand for 35%.
    """
    coded, units, errors = recoded(grid, layout), layout.units, {}
    X = coded.values[:, columns]
    huge = (np.abs(X) > LARGEST).any(axis=0)
    for at, column in enumerate(columns):
        unit = units.get(features[at], "")
        if unit or huge[at] or at in levels or column in coded.words:
            try:
                if unit == "%" and not fractions:
                    # A code that the spec replaces is no bare number.
                    raw = grid.values[:, column]
                    _refuse_bare_numbers(np.where(X[:, at] == raw, raw, np.nan))
                X[:, at] = _feature(coded, column, levels.get(at, ()), unit)
            except CellError as error:
                errors[at] = error
    return X, errors


def recoded(grid: Grid, layout: Layout) -> Grid:
    return recode(grid, layout.missing, layout.replace)


def in_training_style(read: Callable[[str | None], Shaped], layout: Layout) -> Shaped:
    """Read with the training file's decimal mark, unless the cells prove that theirs differs.

    A few rows may not show their own: 300.000 reads both ways.
    """
    if mark := layout.decimal:
        shaped = read(mark)
        words = (word for cells in shaped.grid.words.values() for word in dict.fromkeys(cells))
        if decimal_evidence(words)[0] in (None, mark):
            return shaped
    return read(None)
