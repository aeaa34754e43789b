"""Which columns become features, and their cells as numbers or category codes."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.identifiers import (
    HEAD_CELLS,
    has_too_many_levels,
    is_date,
    is_serial_date,
)
from fsopt.datasets.cells.messages import FixableError, notes_naming
from fsopt.datasets.cells.names import is_named_as_id
from fsopt.datasets.cells.numbers import (
    QUANTITY,
    as_numbers,
    quantity,
    real_words,
    refuse_infinity,
    refuse_none,
    stray_cell,
)
from fsopt.datasets.cells.values import code, is_long_id
from fsopt.datasets.roles.assign import Roles
from fsopt.datasets.table import Column
from fsopt.errors import InputError
from fsopt.wording import quoted

MAX_LEVELS = 1000
"""Each level becomes a column for most learners."""
_FEW_LEVELS = 10
"""Up to this many values are grades, such as 1, 2a and 2b, and not measurements."""
_MOST_STRAYS = 2 * _FEW_LEVELS
"""More different words than this are too many to settle one by one in a spec."""


def _is_meant_as_numbers(grid: Grid, column: int) -> bool:
    if not np.isnan(grid.values[:, column]).all():
        return True
    words = real_words(grid.words[column])[:HEAD_CELLS]
    numeric = [word for word in words if QUANTITY.fullmatch(word)]
    return 2 * len(numeric) > len(words) and len(numeric) > _FEW_LEVELS


def _stray_error(grid: Grid, columns: list[int]) -> FixableError:
    fixes: dict[str, Any] = {"categories": [], "missing": [], "replace": {}, "drop": []}
    for column in columns:
        values, words = grid.values[:, column], real_words(grid.words[column])
        numbers = np.unique(values[~np.isnan(values)])
        if len(numbers) + len(words) <= _FEW_LEVELS and (numbers == np.rint(numbers)).all():
            fixes["categories"].append(grid.names[column])
        elif len(words) > _MOST_STRAYS or not len(numbers):
            fixes["drop"].append(grid.names[column])
        else:
            for word in words:
                found = quantity(word, grid.decimal) or quantity(word, ",")
                if found and found[0] != "%":
                    fixes["replace"][word] = found[1]
                elif word not in fixes["missing"]:
                    fixes["missing"].append(word)
    place, word = stray_cell(grid, columns[0])
    others = [grid.names[column] for column in columns[1:]]
    return FixableError(
        f"{place}: {word!r} is not a number, in a column of numbers. Correct the cell, or add to "
        f"the dataset one of `replace: {{{word!r}: NUMBER}}`, `missing: [{word!r}]`, "
        f"`categories: [{grid.names[columns[0]]!r}]` or `drop: [{grid.names[columns[0]]!r}]`."
        + (f" There are such cells in {quoted(others)} too." if others else ""),
        **{key: fix for key, fix in fixes.items() if fix},
    )


def _read_column(grid: Grid, column: int, is_category: bool) -> tuple[Column, str] | None:
    """A column as numbers with their unit, or as a category. None if it has stray words."""
    name = grid.names[column]
    if not is_category:
        refuse_none(grid, column)
        if numbers := as_numbers(grid, column):
            return Column(name, numbers[0]), numbers[1]
        if _is_meant_as_numbers(grid, column):
            return None
    codes, levels = code(grid.labels(column))
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{grid.origin}: column {name!r} has {len(levels):,} different values, and the limit "
            f"for a category is {MAX_LEVELS:,}. Leave it out."
        )
    return Column(name, np.where(codes < 0, np.nan, codes), levels), ""


@dataclass
class Features:
    X: np.ndarray
    columns: list[int]
    levels: dict[int, tuple[str, ...]]
    units: dict[str, str]
    identifiers: list[int]
    notes: list[str] = field(default_factory=list)

    def without(self, columns: Collection[int]) -> "Features":
        if not columns:
            return self
        kept = [at for at, column in enumerate(self.columns) if column not in columns]
        return replace(
            self,
            X=self.X.take(kept, axis=1),
            columns=[self.columns[at] for at in kept],
            levels={new: self.levels[old] for new, old in enumerate(kept) if old in self.levels},
        )


def _reason_to_leave_out(grid: Grid, column: int, declared: Collection[str]) -> str | None:
    """For a column with words."""
    words = grid.words[column]
    if is_named_as_id(grid.names[column], grid.labels(column)):
        return "identifiers"
    if is_date(words) and np.isnan(grid.values[:, column]).all():
        return "dates"
    is_id = has_too_many_levels(words) and (
        not _is_meant_as_numbers(grid, column) or is_long_id(next(filter(None, words)))
    )
    return "identifiers" if is_id and grid.names[column] not in declared else None


def select_features(grid: Grid, roles: Roles, row_numbers: Collection[int]) -> Features:
    empty = np.isnan(np.fmax.reduce(grid.values))
    left_out: dict[str, list[int]] = {"identifiers": [], "dates": [], "empty": []}
    columns = []
    for column in roles.candidates:
        if column in grid.words:
            reason = _reason_to_leave_out(grid, column, roles.declared_categories)
        elif empty[column]:
            reason = "empty"
        elif is_serial_date(grid.names[column], grid.values[:, column]):
            reason = "dates"
        else:
            reason = "identifiers" if column in row_numbers else None
        if reason and (column not in roles.forced or reason == "empty"):
            left_out[reason].append(column)
        else:
            columns.append(column)

    X = grid.matrix(columns)
    found = Features(X, columns, {}, {}, left_out["identifiers"])
    strays, respelt = [], []
    for position, column in enumerate(columns):
        if column not in grid.words and column not in roles.categories:
            continue
        if (read := _read_column(grid, column, column in roles.categories)) is None:
            strays.append(column)
            continue
        feature, unit = read
        X[:, position] = feature.values
        if feature.levels:
            found.levels[position] = feature.levels
            if len(set(grid.labels(column)) - {""}) > len(feature.levels):
                respelt.append(feature.name)
        if unit:
            found.units[feature.name] = unit
    if strays:
        raise _stray_error(grid, strays)
    refuse_infinity(grid, X, columns)

    names = {why: [grid.names[column] for column in gone] for why, gone in left_out.items()}
    texts = {
        "Left out as identifiers, row numbers or free text: {}. `keep:` makes one a feature.": (
            names["identifiers"]
        ),
        "Left out as dates: {}.": names["dates"],
        "Left out for having no values: {}.": names["empty"],
        "Values that differ only in case or spacing were merged in {}.": respelt,
        "The unit in each cell was removed, with 5% read as 0.05, in {}.": list(found.units),
    }
    found.notes = notes_naming(texts)
    return found


def read_outcomes(grid: Grid, columns: list[int], categories: set[int]) -> tuple[Column, ...]:
    outcomes = []
    for column in columns:
        if (read := _read_column(grid, column, column in categories)) is None:
            raise _stray_error(grid, [column])
        refuse_infinity(grid, read[0].values[:, None], [column])
        outcomes.append(read[0])
    return tuple(outcomes)
