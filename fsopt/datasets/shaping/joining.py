"""A second file with one row for each sample, joined by the samples' ids."""

from dataclasses import replace

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import is_id_name
from fsopt.datasets.cells.values import label_key
from fsopt.datasets.shaped import Shaped
from fsopt.errors import InputError
from fsopt.wording import counted, quoted


def _keys(grid: Grid, column: int) -> list[str]:
    return [label_key(label) for label in grid.labels(column)]


def _possible_ids(labels: Grid, any_words: bool) -> list[int]:
    """Other columns, such as ages, could match numbered samples by chance."""
    return [
        column
        for column, name in enumerate(labels.names)
        if column == 0 or is_id_name(name) or (any_words and column in labels.words)
    ]


def join_labels(shaped: Shaped, other: Shaped, key: str | None) -> Shaped:
    """Add the columns of `other` as annotations, matching rows by sample id and never by order."""
    grid, labels = shaped.grid, other.grid
    theirs = [labels.find(key, "labels.id")] if key else _possible_ids(labels, grid.places.turned)
    pairs = []
    for their in theirs:
        ours = len(grid.names) - 1 if grid.places.turned else grid.named(labels.names[their])
        if ours is None and (key or is_id_name(labels.names[their])):
            ours = next((j for j, name in enumerate(grid.names) if is_id_name(name)), None)
        if ours is not None:
            shared = set(_keys(grid, ours)) & set(_keys(labels, their)) - {""}
            pairs.append((len(shared), -their, ours))
    matches, their, ours = max(pairs, default=(0, 0, 0))
    their = -their
    if not matches:
        found = f" The samples are called {quoted(grid.labels(ours), 3)}." if pairs else ""
        raise InputError(
            f"No column of {labels.origin} holds the sample ids of {grid.origin}.{found} "
            "Use the same ids in both, and name their column with `labels: {path: ..., id: ...}`."
        )
    row_of: dict[str, int] = {}
    for row, sample in enumerate(_keys(labels, their)):
        if sample and row_of.setdefault(sample, row) != row:
            raise InputError(
                f"{labels.where(row, their)}: {labels.labels(their)[row]!r} appears twice. "
                "A file of labels has one row for each sample."
            )
    rows = np.array([row_of.get(sample, -1) for sample in _keys(grid, ours)])
    found_rows = rows >= 0
    notes = list(other.notes)
    if not found_rows.all():
        lost = counted(int((~found_rows).sum()), "sample")
        notes.append(f"Left out {lost} of {grid.origin} that {labels.origin} does not list.")
    # The label file's version of a shared column wins, and the id is never a feature.
    ours_name = grid.names[ours]
    grid = grid.without(grid.positions[name] for name in labels.names if name in grid.positions)
    added = labels.take_rows(rows[found_rows]).annotating([*labels.names, ours_name])
    joined = shaped.with_grid(grid.take_rows(found_rows).beside(added), *notes)
    joined = replace(joined, unlisted=int((~found_rows).sum()))
    return joined.declaring(categorical=shaped.declared.categorical | other.declared.categorical)
