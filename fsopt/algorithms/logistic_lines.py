"""Many small logistic regressions at once, each with one slope and an intercept for each class.

Arrays are problems by classes by rows. The first class is the reference, and is left out.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fsopt.slabs import slabs

_CELLS_AT_ONCE = 30_000
"""Newton's method makes many passes, which are quickest while its arrays stay in cache."""
_MOST_STEPS, _SETTLED = 60, 1e-5
"""A step that small leaves an error of about its square."""
_LONGEST_STEP = 8.0
"""In log-odds. Where the risks are near 0 or 1, a full step overshoots without bound."""
_LARGEST_LOG = 500.0
"""So that a sum of odds does not overflow."""
_RIDGE = 1e-12
"""Keeps the curvature invertible where the logits are all equal."""


def padded(
    sets: Sequence[np.ndarray], width: int
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Some sets of rows at a time: which, their rows side by side, and where those are real."""
    sizes = np.array([len(rows) for rows in sets])
    for some in slabs(len(sets), max(sizes.max(initial=0), 1) * width, _CELLS_AT_ONCE):
        real = np.arange(max(sizes[some].max(), 1)) < sizes[some, None]
        rows = np.zeros(real.shape, np.intp)
        rows[real] = np.concatenate(sets[some])
        yield some, rows, real


def fit_lines(
    logits: np.ndarray, shares: np.ndarray, weights: np.ndarray, slopes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's intercepts and slope, by maximum likelihood. Given slopes are held.

    `shares` are the outcomes, from 0 to 1. `weights` are problems by rows. Each class must have
    some share, and the logits must not separate the classes.
    """
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    centre = (logits * weights).sum(axis=2, keepdims=True)
    spread = np.sqrt((np.square(logits - centre) * weights).sum(axis=2).mean(axis=1))
    spread[spread == 0] = 1
    x = (logits - centre) / spread[:, None, None]
    observed = np.c_[(shares * weights).sum(axis=2), (shares * weights * x).sum(axis=(1, 2))]
    point = np.zeros_like(observed)
    point[:, :-1] = np.log(observed[:, :-1] / (1 - observed[:, :-1].sum(axis=1, keepdims=True)))
    if slopes is not None:
        point[:, -1] = slopes * spread
    _descend(point, x, weights, observed, free=observed.shape[1] - (slopes is not None))
    slopes = point[:, -1] / spread
    return point[:, :-1] - slopes[:, None] * centre[:, :, 0], slopes


def _descend(
    point: np.ndarray, x: np.ndarray, weights: np.ndarray, observed: np.ndarray, free: int
) -> None:
    """Newton's method on the first `free` parameters, in place. A step that loses is halved."""
    active, step = np.arange(len(point)), np.zeros((len(point), free))
    least = np.full(len(point), np.inf)
    for _ in range(_MOST_STEPS):
        loss, gradient, curvature = _derivatives(point[active], x, weights, observed)
        onward = -np.linalg.solve(curvature[:, :free, :free], gradient[:, :free, None])[:, :, 0]
        onward /= np.maximum(np.abs(onward).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        worse = (loss > least)[:, None]
        step, least = np.where(worse, step / 2, onward), np.minimum(loss, least)
        point[active, :free] += np.where(worse, -step, step)
        going = np.abs(step).max(axis=1) > _SETTLED
        if not going.any():
            return
        if not going.all():
            active, step, least = active[going], step[going], least[going]
            x, weights, observed = x[going], weights[going], observed[going]


def _derivatives(
    point: np.ndarray, x: np.ndarray, weights: np.ndarray, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    odds = np.exp(np.minimum(point[:, :-1, None] + point[:, -1:, None] * x, _LARGEST_LOG))
    total = 1 + odds.sum(axis=1, keepdims=True)
    loss = (np.log(total) * weights).sum(axis=(1, 2)) - (point * observed).sum(axis=1)
    risks = odds / total
    weighted_x = risks * x
    # The mean, under the risks, of what each parameter multiplies.
    means = np.concatenate([risks, weighted_x.sum(axis=1, keepdims=True)], axis=1)
    expected = (means @ weights.mT)[:, :, 0]
    curvature = -((means * weights) @ means.mT)
    diagonal, cross = np.arange(x.shape[1]), (weighted_x @ weights.mT)[:, :, 0]
    curvature[:, diagonal, diagonal] += expected[:, :-1] + _RIDGE
    curvature[:, -1, :-1] += cross
    curvature[:, :-1, -1] += cross
    curvature[:, -1, -1] += ((weighted_x * x) @ weights.mT).sum(axis=(1, 2)) + _RIDGE
    return loss, expected - observed, curvature
