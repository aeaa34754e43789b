"""What a reviewer should know about a table. These notes describe it, and never change it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fsopt.datasets.cells.messages import notes_naming
from fsopt.datasets.cells.partitions import spread_over
from fsopt.datasets.roles.wild_cells import WIDE
from fsopt.datasets.table import Table
from fsopt.slabs import slabs
from fsopt.wording import counted, quoted

SMALL_CLASS = 10
"""In a smaller class, one row moves its sensitivity by more than ten points."""
SMALL_STUDY = 3
"""Fewer rows of a class give next to no estimate of its variance."""
_FEWEST_ROWS = 20
"""In fewer rows, some feature parts the classes by chance."""
_MOST_ROWS = 2000
"""A near-perfect relation shows as well in a sample of this size."""
_MOST_SUSPECTS = 100
"""Only the features that explain most can part the classes, and the exact test is slow."""
_MOST_CUTS = 9
"""Classes are cut from a number at its deciles at the finest."""
_SMALLEST_CUT = 5
"""Fewer rows than this can hold the target's extremes by chance."""
_ROWS_PER_TIE = 10
"""One row in this many may tie with a cut, and so fall on either side of it."""
_ROWS_PER_LEVEL = 5
"""A category with fewer rows in each level fits any classes."""
_ERRORS_LEFT = 0.05
"""A copy of the class with typing mistakes leaves this share of a guess's errors."""
_SEPARATING_AUC = 0.995
"""Real clinical markers stay below this."""
_DETERMINING_R2 = 0.95
"""A feature that explains this much is the target, measured again or computed."""


def _explained(X: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The share of each column's variance that the orthonormal `design` explains."""
    known = ~np.isnan(X)
    centred = np.where(known, X, 0)
    centred -= centred.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred *= known
    total = np.einsum("ij,ij->j", centred, centred)
    return ((design.T @ centred) ** 2).sum(axis=0) / np.where(total > 0, total, np.inf)


def _separates(x: np.ndarray, y: np.ndarray, is_category: bool) -> bool:
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    levels, x_codes = np.unique(x, return_inverse=True)
    classes, y = np.unique(y, return_inverse=True)
    if len(x) < _FEWEST_ROWS or len(classes) < 2 or len(levels) < 2:
        return False
    if is_category or len(levels) <= len(classes):
        cross = np.zeros((len(levels), len(classes)))
        np.add.at(cross, (x_codes, y), 1)
        # Either the column gives the class, or it is a part of the class's definition.
        errors, guessing = len(x) - cross.max(axis=1).sum(), len(x) - cross.sum(axis=0).max()
        is_part = cross.max(axis=0).sum() == len(x)
        return is_part or (
            _ROWS_PER_LEVEL * len(levels) <= len(x) and errors <= _ERRORS_LEFT * guessing
        )
    ordered = sorted((np.sort(x[y == label]) for label in range(len(classes))), key=np.median)
    return all(
        np.searchsorted(lower, upper).mean() >= _SEPARATING_AUC * len(lower)
        for lower, upper in pairwise(ordered)
    )


def _as_targets(table: Table) -> list[Table]:
    """The table with each thing that a feature may give away as its target."""
    if table.times is None or table.events is None:
        return [table]
    events = replace(table, y=table.events, classes=("censored", "event"))
    return [events, replace(table, y=table.times), replace(table, y=np.log1p(table.times))]


def giveaways(table: Table) -> list[str]:
    """Features that all but determine the target, or its time, on their own."""
    return list(dict.fromkeys(name for one in _as_targets(table) for name in _giveaways(one)))


def _giveaways(table: Table) -> list[str]:
    if table.y is None or len(table.y) < _FEWEST_ROWS:
        return []
    rows = spread_over(len(table.y), _MOST_ROWS)
    X, y = table.X, table.y[rows]
    design = (y[:, None] == np.unique(y) if table.classes else y[:, None] - y.mean()).astype(float)
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    parts = slabs(len(table.features), len(rows))
    share = np.concatenate([_explained(X[rows, slab], design) for slab in parts])
    if not table.classes:
        return [table.features[column] for column in np.flatnonzero(share >= _DETERMINING_R2)]
    suspects = {*np.argsort(-share, kind="stable")[:_MOST_SUSPECTS].tolist(), *table.levels}
    return [
        table.features[column]
        for column in sorted(suspects)
        if _separates(X[rows, column], y, column in table.levels)
    ]


def classes_cut_from_target(table: Table) -> list[str]:
    """Features with a few values, each of which has its own range of a number to predict."""
    numbers = table.y if table.times is None else table.times
    if numbers is None or table.classes or len(numbers) < _FEWEST_ROWS:
        return []
    rows = spread_over(len(numbers), _MOST_ROWS)
    y = numbers[rows]
    order = rows[np.argsort(y, kind="stable")]
    # Along the sorted target, such a column changes its value only at the cuts.
    changes = np.concatenate(
        [
            np.count_nonzero(np.nan_to_num(np.diff(table.X[order, slab], axis=0)), axis=0)
            for slab in slabs(len(table.features), len(order))
        ]
    )
    found = []
    for column in np.flatnonzero((changes > 0) & (changes <= _MOST_CUTS + len(y) // _ROWS_PER_TIE)):
        x = table.X[rows, column]
        known = ~np.isnan(x)
        sizes = np.unique(x[known], return_counts=True)[1]
        is_few = len(sizes) <= _MOST_CUTS + 1 and known.sum() - sizes.max() >= _SMALLEST_CUT
        if is_few and _separates(y[known], x[known], False):
            found.append(table.features[column])
    return found


def _is_marker(table: Table, name: str) -> bool:
    """A measurement that parts the classes is no surprise among many genes, or if planted."""
    at = table.features.index(name)
    is_measured = at not in table.levels and len(np.unique(table.X[:, at])) > _MOST_CUTS + 1
    is_expected = len(table.features) > WIDE and bool(table.classes)
    return is_measured and (table.simulated or is_expected)


def signs_of_leaks(table: Table) -> tuple[list[str], list[str]]:
    """Notes on strong markers, and suspicions of the other columns that give the target away."""
    cut = classes_cut_from_target(table)
    names = [name for name in giveaways(table) if name not in cut]
    markers = [name for name in names if _is_marker(table, name)]
    suspects = [name for name in names if name not in markers]
    determined = (
        "The target is all but determined by {}. If such a column is derived from the target, "
        "or is only known afterwards, add it to `drop:`."
    )
    is_cut = (
        "Each value of {} has its own range of the target, as a class cut from the target "
        "would. If it is one, add it to `drop:`."
    )
    return notes_naming({determined: markers}), notes_naming({determined: suspects, is_cut: cut})


def reviewer_notes(table: Table) -> Iterator[str]:
    constant = np.flatnonzero(np.fmin.reduce(table.X) == np.fmax.reduce(table.X))
    if len(constant):
        yield f"Constant, and so of no use: {quoted(table.features[at] for at in constant)}."
    if table.y is None or not table.classes:
        return
    sizes = zip(table.classes, np.bincount(table.y), strict=True)
    if small := [f"{name!r} ({size})" for name, size in sizes if size < SMALL_CLASS]:
        yield (
            f"Figures for classes of fewer than {SMALL_CLASS} rows are unreliable: "
            f"{', '.join(small)}. `classes:` merges them or leaves them out."
        )
    for study, name in enumerate(table.study_names):
        inside = np.bincount(table.y[table.studies == study], minlength=len(table.classes))
        if inside.min() < SMALL_STUDY:
            yield (
                f"Study {name!r} has {counted(int(inside.min()), 'row')} of class "
                f"{table.classes[inside.argmin()]!r}: too few to estimate a difference between "
                "classes, or an accuracy, within that study."
            )
