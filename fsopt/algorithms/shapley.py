"""Shapley values against one reference row (Sundararajan and Najmi 2020, "baseline Shapley")."""

from collections.abc import Callable
from math import comb

import numpy as np

from fsopt.slabs import slabs

MOST_EXACT = 12
"""Up to this many features, every coalition is tried. Each further one would double the work."""
_SAMPLED_COALITIONS = 1 << MOST_EXACT
"""So that a larger panel takes about as many evaluations as the largest exact one."""
_CELLS_AT_ONCE = 1 << 19

Function = Callable[[np.ndarray], np.ndarray]
"""From rows of columns, to rows of outputs."""


def coalition_count(features: int) -> int:
    """How many evaluations one row takes."""
    return 1 << features if features <= MOST_EXACT else 2 * _pairs(features) * (features + 1)


def shapley_values(
    function: Function, Z: np.ndarray, reference: np.ndarray, owner: np.ndarray, output: np.ndarray
) -> np.ndarray:
    """Rows by features, for each row's own `output`. `owner` gives each column's feature.

    A row's values add up to its output less the reference's, and depend on no other row.
    """
    features = len(np.unique(owner))
    found = np.zeros((len(Z), features))

    def worths(rows: slice, members: np.ndarray) -> np.ndarray:
        """Rows by coalitions."""
        mixed = np.where(members[:, owner], Z[rows, None], reference)
        outputs = function(mixed.reshape(-1, len(owner))).reshape(*mixed.shape[:2], -1)
        return outputs[np.arange(len(mixed)), :, output[rows]]

    if not features:
        return found
    if features <= MOST_EXACT:
        members, weights = _all_coalitions(features)
        for rows in slabs(len(Z), len(members) * len(owner), _CELLS_AT_ONCE):
            found[rows] = worths(rows, members) @ weights
    else:
        turns, sizes = _turns(features), np.arange(features + 1)
        parts = slabs(len(sizes), len(owner), _CELLS_AT_ONCE)
        for rows in slabs(len(Z), len(sizes) * len(owner), _CELLS_AT_ONCE):
            for turn in turns:
                path = np.hstack([worths(rows, turn < sizes[part, None]) for part in parts])
                found[rows] += np.diff(path)[:, turn] / len(turns)
    # A feature that equals the reference has no share, and rounding must not give it one.
    differs = np.logical_or.reduceat(reference != Z, np.searchsorted(owner, range(features)), 1)
    return np.where(differs, found, 0)


def _all_coalitions(features: int) -> tuple[np.ndarray, np.ndarray]:
    """Coalitions by features: who is a member, and the weight of its worth in each value."""
    members = (np.arange(1 << features)[:, None] >> np.arange(features) & 1).astype(bool)
    by_others = np.array([1 / (features * comb(features - 1, size)) for size in range(features)])
    others = members.sum(axis=1, keepdims=True) - members
    return members, np.where(members, 1, -1) * by_others[others]


def _pairs(features: int) -> int:
    return max(_SAMPLED_COALITIONS // (2 * features), 1)


def _turns(features: int) -> np.ndarray:
    """Orders by features: when each joins. With its reverse, an order is exact for pairs."""
    rng = np.random.default_rng(0)
    turns = np.array([rng.permutation(features) for _ in range(_pairs(features))])
    return np.vstack([turns, features - 1 - turns])
