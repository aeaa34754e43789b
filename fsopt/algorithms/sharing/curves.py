"""The curves of `scale: normal`, from values to normal scores, through round values alone."""

import numpy as np

from fsopt.algorithms.sharing.rounding import FEWEST, fine_step, on_grid, widened

Curve = tuple[np.ndarray, np.ndarray]

_MOST_KNOTS = 30
_TAIL_KNOTS = 0.15, 0.45
"""Shares of the way from the outermost knot to the end of the range."""
_KNOT_WEIGHT = 0.5
"""Of a knot's own score beside a value's. It settles a knot that has no value near it."""
_LEDGE = np.array([-0.6, -0.5, 0.5, 0.6])
"""In steps from a tie's round value. The curve is level between the inner two."""


def straight(values: np.ndarray) -> Curve:
    """A curve that changes no value, for a rare flag, whose normal scores tell its count."""
    ends = widened(values[:1], values[-1:])[:, 0]
    return ends, ends


def thinned(values: np.ndarray, scores: np.ndarray, subjects: int, fill_step: np.ndarray) -> Curve:
    """A curve through every distinct value, as one through a few round ones.

    The scores jump at a value that many rows have, such as the imputed one. It gets a level ledge,
    so that it scores as before, whether it is given exactly or rounded to `fill_step`.
    """
    from scipy.special import ndtr

    ranks, ends = ndtr(scores), widened(values[:1], values[-1:])[:, 0]
    count = np.clip(subjects // FEWEST, 2, _MOST_KNOTS)
    inner = values[np.abs(ranks[:, None] - np.linspace(0, 1, count + 1)[1:-1]).argmin(axis=0)]
    step = fine_step(np.subtract(*np.quantile(inner, [0.75, 0.25])), np.ptp(values))
    inner = on_grid(inner, step)
    # The curve bends most in its tails, where a knot at a value would be one subject's.
    tails = on_grid(inner[[0, -1]] + np.outer(_TAIL_KNOTS, ends - inner[[0, -1]]), step)
    ties = _ties(ranks, max(1 / _MOST_KNOTS, FEWEST / subjects))
    ledges = on_grid(values[ties], fill_step)[:, None] + _LEDGE * fill_step
    ledges = on_grid(ledges, fill_step / 10)
    knots = np.unique(np.r_[inner, tails.ravel(), ledges.ravel(), ends].clip(*ends))
    fitted = _least_squares(knots, values, scores)
    for (_, low, high, _), score in zip(ledges.clip(*ends), scores[ties], strict=True):
        fitted[(low <= knots) & (knots <= high)] = score
        fitted[knots < low] = np.minimum(fitted[knots < low], score)
    return knots, np.maximum.accumulate(fitted).round(2)


def _ties(ranks: np.ndarray, least: float) -> np.ndarray:
    """The values that at least this share of the rows have, the commonest last."""
    # Each mid-rank is the mean of the shares up to the value before it and up to itself.
    signs = (-1) ** np.arange(len(ranks))
    shares = np.diff(2 * signs * np.cumsum(signs * ranks), prepend=0).round(9)
    order = np.argsort(shares, kind="stable")
    return order[shares[order] >= round(least, 9)]


def _least_squares(knots: np.ndarray, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The knots' scores, fitted at the values and between them, where new rows fall."""
    asked = np.r_[values, (values[1:] + values[:-1]) / 2, knots]
    weights = np.r_[np.ones(len(asked) - len(knots)), np.full(len(knots), _KNOT_WEIGHT)]
    design = np.array([np.interp(asked, knots, unit) for unit in np.eye(len(knots))]) * weights
    return np.linalg.solve(design @ design.T, design @ (np.interp(asked, values, scores) * weights))
