"""The rows of a file to predict, as a model's numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.identifiers import numeric_identifiers
from fsopt.datasets.cells.names import is_named_as_id
from fsopt.datasets.new_rows.genes import SHARE_OF_GENES, on_model_scale, present_genes
from fsopt.datasets.new_rows.shape import as_samples, read_either_way
from fsopt.datasets.new_rows.values import UnknownLevelError, feature_values, recoded
from fsopt.datasets.roles.counts import log_counts_per_million
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.gathering import present
from fsopt.datasets.table import Column, Layout
from fsopt.errors import InputError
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
    X, errors = feature_values(grid, positions, names, levels, layout, fractions)
    notes, unknown = [], np.zeros(X.shape, bool)
    for at, error in errors.items():
        text = f"{grid.where(error.row, positions[at])}: {error.reason}"
        if not isinstance(error, UnknownLevelError):
            raise InputError(text)
        X[:, at], unknown[:, at] = error.values, error.rows
        notes.append(text)
    if library:
        is_count = np.array([layout.is_gene(name) for name in names], bool)
        counted = np.array(positions, np.intp)[is_count].tolist()
        X[:, is_count] = log_counts_per_million(recoded(grid, layout), counted, library)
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
    labels: Path | None = None,
) -> NewRows:
    """Read `features` by name, onto the model's scale. `levels` is keyed by position in them.

    `labels` is a file of further columns, joined by sample id.
    """
    path, layout = Path(path), layout.for_features(features)
    shaped = read_either_way(path, features, layout)
    fractions = path.suffix.casefold() in _WORKBOOKS
    return rows_of(shaped, features, levels, counts, layout, labels, fractions)


def rows_of(
    shaped: Shaped,
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    counts: bool,
    layout: Layout,
    labels: Path | None = None,
    fractions: bool = False,
) -> NewRows:
    """With `fractions`, 0.35 may stand for 35%."""
    shaped, samples = as_samples(shaped, features, layout, labels)
    grid, normalization = shaped.grid, layout.normalization
    found = {name: grid.named(name) for name in features}
    columns = {name: column for name, column in found.items() if column is not None}
    if absent := [layout.probes.get(name, name) for name in features if name not in columns]:
        hint = ""
        if layout.has_labels and not labels:
            hint = " If a file of labels has such a column, name that with --labels."
        raise InputError(
            f"{grid.origin} lacks {quoted(absent)}, which the model needs. "
            f"It has {quoted(grid.names)}.{hint}{grid.places.encoding_advice}"
        )
    genes, cautions = present_genes(grid, normalization) if normalization else ({}, [])
    ids = _ids(grid, {*columns.values(), *genes.values()}, layout)
    library = _library(grid, columns, ids, layout) if counts else []
    X, unknown, notes = _numbers(grid, columns, levels, layout, library, fractions)
    if normalization:
        values = _numbers(grid, genes, {}, layout, library, fractions)[0]
        scaled, adjusted = on_model_scale(recoded(grid, layout), normalization, values, [*genes])
        X[:, [name in normalization.normalized for name in features]] = scaled
        cautions += adjusted
    shaped = shaped.with_grid(grid, *cautions)
    notes = [*shaped.notes, *notes]
    return NewRows(np.ascontiguousarray(X), samples, ids, notes, shaped, unknown, cautions)
