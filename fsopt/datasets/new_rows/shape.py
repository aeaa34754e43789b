"""A file of new rows, shaped as the training table was."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import numbered
from fsopt.datasets.cells.subject_names import subject_by_name
from fsopt.datasets.formats.content import Reading
from fsopt.datasets.new_rows.values import in_training_style
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.blocks import has_blocks, one_block
from fsopt.datasets.shaping.gathering import present
from fsopt.datasets.shaping.joining import join_labels
from fsopt.datasets.shaping.one_file import read_as_written, read_samples
from fsopt.datasets.shaping.pivoting import pivoted
from fsopt.datasets.shaping.recoding import recode_early
from fsopt.datasets.shaping.steps import reduce_visits
from fsopt.datasets.shaping.written_once import spread, subject_codes
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Layout
from fsopt.errors import InputError
from fsopt.wording import quoted


def _shaped_file(path: Path, features: Sequence[str], layout: Layout) -> Shaped:
    spec = DatasetSpec(
        path=str(path),
        header=None if layout.header and layout.features_in_rows else layout.header,
        features_in_rows=layout.features_in_rows,
        feature_names=layout.feature_names,
        encoding=layout.encoding,
    )

    def read(mark: str | None) -> Shaped:
        wanted = next((layout.probes.get(name, name) for name in features), None)
        return read_samples(path, spec.model_copy(update={"decimal": mark}), wanted, has_spec=False)

    genes = layout.normalization.genes if layout.normalization else ()
    shaped = in_training_style(read, layout).with_zeros([*features, *genes])
    grid = shaped.grid
    if grid.places.headed or grid.places.turned:
        return shaped
    if any(cells[0] in features for cells in grid.words.values()):
        return _shaped_file(path, features, layout.model_copy(update={"header": True}))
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


def _names_any(shaped: Shaped, features: Sequence[str], layout: Layout) -> bool:
    probes = [layout.probes.get(name, name) for name in features]
    return bool(present(shaped.grid, [*features, *probes]))


def read_either_way(path: Path, features: Sequence[str], layout: Layout) -> Shaped:
    """The features' names show whether they are the file's columns or its rows."""
    if "pivot" in layout.shape or not layout.header:
        return _shaped_file(path, features, layout)
    failure = None
    try:
        shaped = _shaped_file(path, features, layout)
        if _names_any(shaped, features, layout):
            return shaped
    except InputError as error:
        failure = error
    keys = {"features_in_rows": not layout.features_in_rows, "feature_names": None}
    with suppress(InputError):
        other = _shaped_file(path, features, layout.model_copy(update=keys))
        if _names_any(other, features, layout):
            return other
    if failure:
        raise failure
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
    outcome = [name for name in (spec.target and spec.target.column, spec.time) if name]
    columns = present(grid, outcome)
    if not columns or len(columns) < len(outcome) or not any(grid.labels(columns[0])):
        keys |= {"target": None, "time": None}
    spec, grid = spec.model_copy(update=keys), recode_early(grid, layout.missing, layout.replace)
    return reduce_visits(shaped.with_grid(grid), spec, layout.once)[0]


def _with_labels(shaped: Shaped, path: Path, layout: Layout) -> Shaped:
    wanted = layout.shape.get("target", {}).get("column")
    labels = read_as_written(path, Reading(encoding=layout.encoding, wanted=wanted, has_spec=False))
    has_key = layout.labels_id and labels.grid.named(layout.labels_id) is not None
    return join_labels(shaped, labels, layout.labels_id if has_key else None)


def as_samples(
    shaped: Shaped, features: Sequence[str], layout: Layout, labels: Path | None
) -> tuple[Shaped, np.ndarray]:
    """A row for each sample, whether the file is so or has the training file's shape.

    Also returns the samples' numbers, in which those that `labels` does not list leave gaps.
    """
    keys = {"path": shaped.grid.origin, "missing": layout.missing, "replace": layout.replace}
    spec = DatasetSpec.model_validate(keys | layout.shape)
    pivot = spec.pivot
    measured = [*pivot.feature, pivot.value] if pivot else []
    is_long = bool(pivot) and len(present(shaped.grid, measured)) == len(measured)
    if pivot and is_long:
        shaped = pivoted(shaped, pivot, spec)
    if spec.block and not has_blocks(shaped.grid, spec.block):
        spec = spec.model_copy(update={"block": None})
    shaped = one_block(shaped, spec, lambda _: False)
    lines = shaped.grid.places.lines
    if labels:
        shaped = _with_labels(shaped, labels, layout)
    samples = np.flatnonzero(np.isin(lines, shaped.grid.places.lines)) + 1
    shaped = _by_subject(shaped, spec, layout)
    if len(shaped.grid.values) < len(samples):
        samples = np.arange(len(shaped.grid.values)) + 1
    shaped = shaped.with_grid(_under_shown_names(shaped.grid, layout))
    return _with_unmeasured(shaped, features) if is_long else shaped, samples
