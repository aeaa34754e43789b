"""Rows to predict, read by the same rules as the table that the model was fitted on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.identifiers import numeric_identifiers
from fsopt.datasets.cells.names import is_named_as_id, numbered
from fsopt.datasets.cells.numbers import LARGEST, as_numbers
from fsopt.datasets.cells.places import Places
from fsopt.datasets.cells.subject_names import subject_by_name
from fsopt.datasets.cells.values import (
    ZERO_OR_MISSING,
    decimal_evidence,
    label_key,
    spell,
    split_cells,
    truth,
)
from fsopt.datasets.roles.counts import log_counts_per_million
from fsopt.datasets.roles.new_genes import SHARE_OF_GENES, on_model_scale, present_genes
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.blocks import has_blocks, one_block
from fsopt.datasets.shaping.gathering import present
from fsopt.datasets.shaping.one_file import read_samples
from fsopt.datasets.shaping.pivoting import pivoted
from fsopt.datasets.shaping.recoding import recode, recode_early
from fsopt.datasets.shaping.steps import reduce_visits
from fsopt.datasets.shaping.written_once import spread, subject_codes
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Column, Layout
from fsopt.errors import InputError, choices
from fsopt.wording import quoted

# A workbook shows 35% and stores 0.35, so there a bare number is a fraction.
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


@dataclass(frozen=True)
class NewRows:
    X: np.ndarray
    samples: np.ndarray
    """Each row's number in the table as read, from 1."""
    ids: Column | None
    """The file's identifiers, always as codes into levels."""
    notes: Sequence[str]
    """What was left out of the file, or could not be used."""
    shaped: Shaped
    """The whole file, with the same rows."""
    unknown: np.ndarray
    """Rows by features: True where X has NaN for a category that the model has never seen."""
    cautions: Sequence[str] = ()
    """Those of the notes that say how the values were normalised."""


class _CellError(Exception):
    def __init__(self, row: int, reason: str) -> None:
        self.row, self.reason = row, reason


class _UnknownLevelError(_CellError):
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

    def among(*numbers: float) -> tuple[np.ndarray, str] | None:
        words = np.array([word, *[""] * len(numbers)], object)
        values = np.array([[math.nan, *numbers]]).T
        cells = Grid([""], values, {0: words}, Places.counting("", len(values)), decimal)
        return as_numbers(cells, 0)

    if word.casefold() in ZERO_OR_MISSING:
        raise InputError(f"{word!r} may mean 0 or a missing value. Write 0, or leave it empty.")
    if found := among(0):
        return found[0][0]
    found = among()
    if found is None or not found[1]:
        if decimal_evidence([word])[0] not in (None, decimal):
            raise InputError(f"{word!r} has another decimal mark than the other values.")
        raise InputError(f"{word!r} is not a number. Correct it, or leave it empty.")
    if found[1] != unit:
        wanted = f"has {unit}" if unit else "has plain numbers"
        raise InputError(f"{word!r} is in {found[1]}, where the training table {wanted}.")
    return found[0][0]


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
                raise _CellError(int(np.argmax(cells == cell)), str(error)) from None
            meanings[cell], unknown[cell] = math.nan, str(error)
    values[np.flatnonzero(cells != "")] = [meanings[cell] for cell in cells if cell]
    if unknown:
        rows, reason = np.array([cell in unknown for cell in cells]), next(iter(unknown.values()))
        # Where no row is left, the column is written in another way, which is the file's fault.
        raise _CellError(0, reason) if rows.all() else _UnknownLevelError(rows, reason, values)
    if (huge := np.abs(values) > LARGEST).any():
        raise _CellError(int(huge.argmax()), "the value is infinite or too large to compute with.")
    return values


def _refuse_bare_numbers(values: np.ndarray) -> None:
    if (bare := np.abs(values) > 0).any():
        raise _CellError(
            int(bare.argmax()),
            f"{spell(values[bare][0])} has no % sign, so it could be a percentage or a fraction. "
            "Write a percentage with its sign, as the training table does.",
        )


def _features(
    grid: Grid,
    columns: Sequence[int],
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    layout: Layout,
    fractions: bool = False,
) -> tuple[np.ndarray, dict[int, _CellError]]:
    """From raw cells to rows, for a file and a form alike. Also each feature's first fault.

    With `fractions`, 0.35 may stand for 35%.
    """
    coded, units, errors = _recoded(grid, layout), layout.units, {}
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
            except _CellError as error:
                errors[at] = error
    return X, errors


def _recoded(grid: Grid, layout: Layout) -> Grid:
    return recode(grid, layout.missing, layout.replace)


def _in_training_style(read: Callable[[str | None], Shaped], layout: Layout) -> Shaped:
    """Read with the training file's decimal mark, unless the cells prove that theirs differs.

    A few rows may not show their own: 300.000 reads both ways.
    """
    if mark := layout.decimal:
        shaped = read(mark)
        words = (word for cells in shaped.grid.words.values() for word in dict.fromkeys(cells))
        if decimal_evidence(words)[0] in (None, mark):
            return shaped
    return read(None)


def as_written(value: float, feature: str, layout: Layout) -> str:
    """A feature's value with the training file's unit and decimal mark."""
    unit, normalization = layout.units.get(feature, ""), layout.normalization
    if normalization and normalization.is_cell_by_cell and feature in normalization.normalized:
        value = 2**value
    text = f"{100 * value if unit == '%' else value:.7g}".replace(".", layout.decimal or ".")
    return f"{text}%" if unit == "%" else f"{text} {unit}".strip()


def why_not_typed(layout: Layout) -> str:
    """Why a model cannot take a row that is typed into a form, or "" if it can."""
    if layout.normalization is None or layout.normalization.is_cell_by_cell:
        return ""
    return (
        f"This model's values are {layout.normalization.unit}, which takes all "
        f"{len(layout.normalization.genes):,} measurements of a sample, so they cannot be typed "
        "into a form. Give the whole file to fsopt predict."
    )


def read_typed_row(
    typed: Sequence[str],
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    layout: Layout,
) -> tuple[np.ndarray, dict[int, str]]:
    """One row from a text for each feature, and by position why a text cannot be read."""
    normalization = layout.normalization
    scaled = [bool(normalization and name in normalization.normalized) for name in features]
    if why := why_not_typed(layout):
        return np.full(len(features), np.nan), dict.fromkeys(np.flatnonzero(scaled).tolist(), why)
    # A level picked from the model's own list is no raw cell, so no code applies to it again.
    picked = {at: list(own).index(typed[at]) for at, own in levels.items() if typed[at] in own}
    cells = ["" if at in picked else text for at, text in enumerate(typed)]
    unclear: dict[int, str] = {}

    def read(mark: str | None) -> Shaped:
        mark = mark or decimal_evidence(cells)[0]
        for at, text in enumerate(cells):
            if mark is None and "," in text and decimal_evidence([text])[1]:
                unclear[at] = (
                    f"{text!r} reads both ways. Type {text.replace(',', '.')} "
                    f"or {text.replace(',', '')}."
                )
        numbers, words = split_cells(cells, mark or ".")
        worded = {at: words[at : at + 1] for at in range(len(words)) if words[at]}
        places = Places.counting("the form", 1)
        return Shaped(Grid(list(features), numbers[None], worded, places, mark or "."))

    grid = _in_training_style(read, layout).grid
    (row,), errors = _features(grid, range(len(cells)), features, levels, layout)
    row[list(picked)] = list(picked.values())
    if normalization:
        row[scaled] = on_model_scale(
            grid, normalization, row[None, scaled], normalization.features
        )[0][0]
    return row, {at: error.reason for at, error in errors.items()} | unclear


def _read_file(path: Path, features: Sequence[str], layout: Layout) -> Shaped:
    spec = DatasetSpec(
        path=str(path),
        header=None if layout.header and layout.features_in_rows else layout.header,
        features_in_rows=layout.features_in_rows,
        feature_names=layout.feature_names,
        encoding=layout.encoding,
    )

    def read(mark: str | None) -> Shaped:
        wanted = next((layout.probes.get(name, name) for name in features), None)
        return read_samples(path, spec.model_copy(update={"decimal": mark}), wanted)

    genes = layout.normalization.genes if layout.normalization else ()
    shaped = _in_training_style(read, layout).with_zeros([*features, *genes])
    grid = shaped.grid
    if grid.places.headed or grid.places.turned:
        return shaped
    if any(cells[0] in features for cells in grid.words.values()):
        return _read_file(path, features, layout.model_copy(update={"header": True}))
    names, target = numbered(layout.width), layout.target
    if len(grid.names) == len(names) - len(target):
        names = [name for at, name in enumerate(names) if at not in target]
        return shaped.with_grid(replace(grid, names=names))
    if len(grid.names) != len(names):
        raise InputError(
            f"{grid.origin} has {len(grid.names):,} columns and no header. Give it the "
            f"{len(names):,} columns of the training file, with or without the target."
        )
    return shaped


def _under_shown_names(grid: Grid, layout: Layout) -> Grid:
    names = list(grid.names)
    for name, probe in layout.probes.items():
        if (column := grid.named(probe)) is not None:
            names[column] = name
    return replace(grid, names=names)


def _with_unmeasured(shaped: Shaped, features: Sequence[str]) -> Shaped:
    """A long table has no row for a missing value, so a few samples may lack a feature wholly."""
    grid = shaped.grid
    absent = [name for name in features if grid.named(name) is None]
    if not 0 < len(absent) < len(features):
        return shaped
    empty = Grid(absent, np.full((len(grid.values), len(absent)), np.nan), {}, grid.places)
    note = f"No row of {grid.origin} has {quoted(absent)}, which counts as missing."
    return shaped.with_grid(grid.beside(empty), note)


def _by_subject(shaped: Shaped, spec: DatasetSpec, layout: Layout) -> Shaped:
    grid, subject = shaped.grid, spec.groups
    if not subject:
        return shaped
    if grid.named(subject.column) is None and (subject := subject_by_name(grid)) is None:
        note = f"No column of {grid.origin} names the subjects, so each row counts as one."
        return shaped.with_grid(grid, note)
    subjects = subject_codes(grid, subject)
    if subjects.max() + 1 == len(subjects):
        return shaped
    if not spec.per_subject:
        return shaped.with_grid(spread(grid, subjects, present(grid, layout.once)))
    keys: dict[str, Any] = {"groups": subject}
    outcome = [*([spec.target.column] if spec.target else []), *filter(None, [spec.time])]
    columns = present(grid, outcome)
    if not columns or len(columns) < len(outcome) or not any(grid.labels(columns[0])):
        keys |= {"target": None, "time": None}
    spec, grid = spec.model_copy(update=keys), recode_early(grid, layout.missing, layout.replace)
    return reduce_visits(shaped.with_grid(grid), spec, layout.once)[0]


def _read(path: Path, features: Sequence[str], layout: Layout) -> Shaped:
    """With a row for each sample, whether the file is so or has the training file's shape."""
    shaped = _read_file(path, features, layout)
    spec = DatasetSpec.model_validate(
        {"path": str(path), "missing": layout.missing, "replace": layout.replace} | layout.shape
    )
    pivot = spec.pivot
    measured = [*pivot.feature, pivot.value] if pivot else []
    is_long = bool(pivot) and len(present(shaped.grid, measured)) == len(measured)
    if pivot and is_long:
        shaped = pivoted(shaped, pivot, spec)
    if spec.block and not has_blocks(shaped.grid, spec.block):
        spec = spec.model_copy(update={"block": None})
    shaped = one_block(shaped, spec, lambda _: False)
    shaped = _by_subject(shaped, spec, layout)
    shaped = shaped.with_grid(_under_shown_names(shaped.grid, layout))
    return _with_unmeasured(shaped, features) if is_long else shaped


def _naming_columns(grid: Grid, layout: Layout) -> list[int]:
    """The column that stands for each row of a reshaped table."""
    names = pivot["sample"] if (pivot := layout.shape.get("pivot")) else []
    if "per_subject" in layout.shape:
        names = [layout.shape["groups"]["column"], *names]
    return present(grid, names)[:1]


def _ids(grid: Grid, used: set[int], layout: Layout) -> Column | None:
    naming = _naming_columns(grid, layout)
    numbers = {*numeric_identifiers(grid), *naming}
    for column in [*naming, *sorted({*grid.words, *numbers, len(grid.names) - 1} - used)]:
        name, labels = grid.names[column], grid.labels(column)
        if column in numbers or name == "geo_accession" or is_named_as_id(name, labels):
            codes = {label: at for at, label in enumerate(dict.fromkeys(labels))}
            return Column(name, np.array([codes[label] for label in labels], float), tuple(codes))
    return None


def _numbers(
    grid: Grid,
    columns: Mapping[str, int],
    levels: Mapping[int, Sequence[str]],
    layout: Layout,
    library: list[int],
    fractions: bool,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """These named columns, where they hold an unknown category, and notes on that.

    `library` holds the columns that counts are totalled over, if these are counts.
    """
    names, positions = list(columns), list(columns.values())
    X, errors = _features(grid, positions, names, levels, layout, fractions)
    notes, unknown = [], np.zeros(X.shape, bool)
    for at, error in errors.items():
        text = f"{grid.where(error.row, positions[at])}: {error.reason}"
        if not isinstance(error, _UnknownLevelError):
            raise InputError(text)
        X[:, at], unknown[:, at] = error.values, error.rows
        notes.append(text)
    if library:
        is_count = np.array([layout.is_gene(name) for name in names], bool)
        counted = np.array(positions, np.intp)[is_count].tolist()
        X[:, is_count] = log_counts_per_million(_recoded(grid, layout), counted, library)
    return X, unknown, notes


def _library(
    grid: Grid, columns: Mapping[str, int], ids: Column | None, layout: Layout
) -> list[int]:
    others = {*grid.annotations, *layout.not_genes, *([ids.name] if ids else [])}
    covariates = {column for name, column in columns.items() if not layout.is_gene(name)}
    genes = [j for j, name in enumerate(grid.names) if name not in others and j not in covariates]
    if len(genes) < SHARE_OF_GENES * layout.genes:
        raise InputError(
            f"{grid.origin} has {len(genes):,} genes. Counts are scaled by each sample's "
            f"total, so give all {layout.genes:,} genes of the training table."
        )
    return genes


def read_new_rows(
    path: Path,
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    counts: bool,
    layout: Layout,
) -> NewRows:
    """Read `features` by name, onto the model's scale. `levels` is keyed by position in them."""
    layout = layout.for_features(features)
    shaped = _read(Path(path), features, layout)
    grid, normalization = shaped.grid, layout.normalization
    found = {name: grid.named(name) for name in features}
    columns = {name: column for name, column in found.items() if column is not None}
    if absent := [layout.probes.get(name, name) for name in features if name not in columns]:
        raise InputError(
            f"{grid.origin} lacks {quoted(absent)}, which the model needs. "
            f"It has {quoted(grid.names)}.{grid.places.encoding_advice}"
        )
    genes, cautions = present_genes(grid, normalization) if normalization else ({}, [])
    ids = _ids(grid, {*columns.values(), *genes.values()}, layout)
    library = _library(grid, columns, ids, layout) if counts else []
    fractions = Path(path).suffix.casefold() in _WORKBOOKS
    X, unknown, notes = _numbers(grid, columns, levels, layout, library, fractions)
    if normalization:
        values = _numbers(grid, genes, {}, layout, library, fractions)[0]
        scaled, adjusted = on_model_scale(_recoded(grid, layout), normalization, values, [*genes])
        X[:, [name in normalization.normalized for name in features]] = scaled
        cautions += adjusted
    shaped = shaped.with_grid(grid, *cautions)
    samples, notes = np.arange(1, len(X) + 1), [*shaped.notes, *notes]
    return NewRows(np.ascontiguousarray(X), samples, ids, notes, shaped, unknown, cautions)
