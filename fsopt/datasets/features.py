"""Which columns become features, and their cells as numbers or category codes."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fsopt.datasets import identifiers
from fsopt.datasets.cells import MISSING_AMONG_NUMBERS, ZERO_OR_MISSING, is_long_id, parse
from fsopt.datasets.frame import FixableError, Frame, code, notes_naming
from fsopt.datasets.table import Column
from fsopt.errors import InputError
from fsopt.slabs import slabs
from fsopt.wording import quoted

MAX_LEVELS = 1000
# A number with something around it: <0.5, $12, 97%, 5 mg/L.
_QUANTITY = re.compile(
    r"([<>≤≥~=$€£¥ ]*)([-+\u2212]?[0-9.,][0-9.,' ]*?) ?((?:[%°$€£*]|[^\W\d_])[^\s\d]*[23]?)?"
)
_BOUNDS = ("<", ">", "≤", "≥")
_FEW_LEVELS = 10


def _real_words(cells: np.ndarray) -> list[str]:
    distinct = dict.fromkeys(cells)
    return [word for word in distinct if word and word.casefold() not in MISSING_AMONG_NUMBERS]


def _quantity(word: str, decimal: str) -> tuple[str, float] | None:
    """What stands around the number in `word`, and that number."""
    found = _QUANTITY.fullmatch(word)
    if found is None or isinstance(number := parse(found[2], decimal), str):
        return None
    return found[1].strip() + (found[3] or ""), number


def as_numbers(frame: Frame, column: int) -> tuple[np.ndarray, str] | None:
    """A column's numbers and the unit that every cell carries, or None if it holds words."""
    values, cells = frame.values[:, column], frame.words.get(column)
    if cells is None:
        return values, ""
    words = _real_words(cells)
    has_numbers = not np.isnan(values).all()
    if not words:
        return (values, "") if has_numbers or len(set(cells) - {""}) < 2 else None
    if all(map(is_long_id, words)):
        return np.where(np.isin(cells, words), [parse(f"{cell}.0") for cell in cells], values), ""
    first = _quantity(words[0], frame.decimal)
    if has_numbers or first is None or first[0].startswith(_BOUNDS):
        return None
    unit, numbers = first[0], {}
    for word in words:
        found = _quantity(word, frame.decimal)
        if found is None or found[0] != unit:
            return None
        # Shifting the digits gives the very number that a workbook stores for a percentage.
        numbers[word] = float(f"{found[1]:.15f}e-2") if unit == "%" else found[1]
    return np.array([numbers.get(cell, np.nan) for cell in cells]), unit


def _is_meant_as_numbers(frame: Frame, column: int) -> bool:
    if not np.isnan(frame.values[:, column]).all():
        return True
    words = _real_words(frame.words[column])[:200]
    numeric = [word for word in words if _QUANTITY.fullmatch(word)]
    return 2 * len(numeric) > len(words) and len(numeric) > _FEW_LEVELS


def stray_cell(frame: Frame, column: int) -> tuple[str, str]:
    """The place and the text of the first word in a column of numbers."""
    cells = frame.words[column]
    word = next(iter(_real_words(cells)), None) or next(filter(None, cells))
    return frame.where(int(np.argmax(cells == word)), column), word


def stray_error(frame: Frame, columns: list[int]) -> FixableError:
    fixes: dict[str, Any] = {"categories": [], "missing": [], "replace": {}, "drop": []}
    for column in columns:
        values, words = frame.values[:, column], _real_words(frame.words[column])
        numbers = np.unique(values[~np.isnan(values)])
        if len(numbers) + len(words) <= _FEW_LEVELS and (numbers == np.rint(numbers)).all():
            fixes["categories"].append(frame.names[column])
        elif len(words) > 2 * _FEW_LEVELS or not len(numbers):
            fixes["drop"].append(frame.names[column])
        else:
            for word in words:
                found = _quantity(word, frame.decimal) or _quantity(word, ",")
                if found and found[0] != "%":
                    fixes["replace"][word] = found[1]
                elif word not in fixes["missing"]:
                    fixes["missing"].append(word)
    place, word = stray_cell(frame, columns[0])
    others = [frame.names[column] for column in columns[1:]]
    return FixableError(
        f"{place}: {word!r} is not a number, in a column of numbers. Correct the cell, or add to "
        f"the dataset one of `replace: {{{word!r}: NUMBER}}`, `missing: [{word!r}]`, "
        f"`categories: [{frame.names[columns[0]]!r}]` or `drop: [{frame.names[columns[0]]!r}]`."
        + (f" There are such cells in {quoted(others)} too." if others else ""),
        **{key: fix for key, fix in fixes.items() if fix},
    )


def refuse_none(frame: Frame, column: int) -> None:
    """Among numbers, "none" may be a count of 0 or a missing value, and only the user knows."""
    cells = frame.words.get(column, np.empty(0))
    words = [word for word in dict.fromkeys(cells) if word.casefold() in ZERO_OR_MISSING]
    if not words or (read := as_numbers(frame, column)) is None or np.isnan(read[0]).all():
        return
    word, values = words[0], read[0][~np.isnan(read[0])]
    is_count = values.min() > 0 and values.min() <= np.ptp(values) + 1
    raise FixableError(
        f"{frame.where(int(np.argmax(cells == word)), column)}: {word!r} among numbers may mean 0 "
        f"or missing. Say which: add `replace: {{{word!r}: 0}}` or `missing: [{word!r}]` to the "
        "dataset.",
        **({"replace": {word: 0}} if is_count else {"missing": [word]}),
    )


def refuse_infinity(frame: Frame, values: np.ndarray, columns: list[int]) -> None:
    # Squares of larger numbers overflow when a column is scaled.
    if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > 1e150:
        row, at = np.argwhere(np.abs(values) > 1e150)[0]
        raise InputError(
            f"{frame.where(row, columns[at])}: {values[row, at]} is infinite or too large to "
            f"compute with. Correct the cell, or set `missing: ['{values[row, at]}']`."
        )


def read_column(frame: Frame, column: int, is_category: bool) -> tuple[Column, str] | None:
    """A column as numbers with their unit, or as a category. None if it has stray words."""
    name = frame.names[column]
    if not is_category:
        refuse_none(frame, column)
        if numbers := as_numbers(frame, column):
            return Column(name, numbers[0]), numbers[1]
        if _is_meant_as_numbers(frame, column):
            return None
    codes, levels = code(frame.labels(column))
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{frame.origin}: column {name!r} has {len(levels):,} different values, and the limit "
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


def _reason_to_leave_out(frame: Frame, column: int) -> str | None:
    """For a column with words."""
    words = frame.words[column]
    if identifiers.is_named_as_id(frame.names[column], frame.labels(column)):
        return "identifiers"
    if identifiers.is_date(words) and np.isnan(frame.values[:, column]).all():
        return "dates"
    is_id = identifiers.has_too_many_levels(words) and (
        not _is_meant_as_numbers(frame, column) or is_long_id(next(filter(None, words)))
    )
    return "identifiers" if is_id and frame.names[column] not in frame.categorical else None


def select_features(
    frame: Frame,
    candidates: list[int],
    row_numbers: Collection[int],
    forced: Collection[int],
    categories: Collection[int],
) -> Features:
    empty = np.isnan(np.fmax.reduce(frame.values))
    left_out: dict[str, list[int]] = {"identifiers": [], "dates": [], "empty": []}
    columns = []
    for column in candidates:
        if column in frame.words:
            reason = _reason_to_leave_out(frame, column)
        elif empty[column]:
            reason = "empty"
        elif identifiers.is_serial_date(frame.names[column], frame.values[:, column]):
            reason = "dates"
        else:
            reason = "identifiers" if column in row_numbers else None
        if reason and (column not in forced or reason == "empty"):
            left_out[reason].append(column)
        else:
            columns.append(column)

    X = frame.matrix(columns)
    found = Features(X, columns, {}, {}, left_out["identifiers"])
    strays, respelt = [], []
    for position, column in enumerate(columns):
        if column not in frame.words and column not in categories:
            continue
        if (read := read_column(frame, column, column in categories)) is None:
            strays.append(column)
            continue
        feature, unit = read
        X[:, position] = feature.values
        if feature.levels:
            found.levels[position] = feature.levels
            if len(set(frame.labels(column)) - {""}) > len(feature.levels):
                respelt.append(feature.name)
        if unit:
            found.units[feature.name] = unit
    if strays:
        raise stray_error(frame, strays)
    refuse_infinity(frame, X, columns)

    names = {why: [frame.names[column] for column in gone] for why, gone in left_out.items()}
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


def log_counts_per_million(frame: Frame, columns: list[int], genes: list[int]) -> np.ndarray:
    """log2(CPM + 1) of `columns`. A row's library size is its own sum over `genes`."""
    positions = np.union1d(genes, columns).astype(np.intp)
    is_feature = np.isin(positions, columns)
    X = frame.matrix(columns)
    library = np.empty((len(X), 1))
    for slab in slabs(len(X), len(positions)):
        counts = frame.values[slab, positions]
        wrong = (counts < 0) | (counts != np.rint(counts)) | np.isinf(counts)
        # A gene that another source alone measured is no missing count.
        wrong &= ~np.isnan(counts) | is_feature
        if wrong.any():
            row, at = np.argwhere(wrong)[0] + (slab.start, 0)
            cell = frame.labels(positions[at])[row] or "an empty cell"
            raise InputError(
                f"{frame.where(row, positions[at])}: {cell} is not a read count. `counts: true` "
                "needs whole numbers from 0 in every feature; leave it out for RPKM, TPM or log "
                "values."
            )
        library[slab] = np.nansum(counts, axis=1, keepdims=True)
    if not library.all():
        place = frame.row_name(int(np.argmin(library)))
        raise InputError(f"{place}: this sample has no reads. Remove it.")
    X /= library
    X *= 1e6
    X += 1
    return np.log2(X, out=X)
