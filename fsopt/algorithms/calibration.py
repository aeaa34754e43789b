"""From a classifier's logits to probabilities, by Platt's (1999) scaling of held-out rows.

Logits are rows by classes, without the first class, against which they are measured. They are NaN
where a model has no features.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fsopt.algorithms.links import softmax
from fsopt.algorithms.logistic_lines import fit_lines, padded

_MOST_ROWS = 4000
"""Of a larger pool, an even sample along the logits gives the same line to three digits."""
_LEAST_SLOPE = 1e-4
"""A model that predicts nothing gets the base rate, and its rows still keep their order."""


@dataclass(frozen=True)
class Calibration:
    """Each array's first axis is the pools, or the rows that they serve."""

    intercepts: np.ndarray
    slope: np.ndarray
    base_rates: np.ndarray
    """Of every class. They are the mean of the pool's own probabilities."""

    def __getitem__(self, index: np.ndarray) -> "Calibration":
        return Calibration(self.intercepts[index], self.slope[index], self.base_rates[index])

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Rows by all classes."""
        logs = np.c_[np.zeros(len(logits)), self.intercepts + self.slope[:, None] * logits]
        shares = softmax(logs)
        return np.where(np.isnan(shares), self.base_rates, shares)


def calibrations(
    logits: np.ndarray, actual: np.ndarray, pools: Sequence[np.ndarray], repeats: float = 1
) -> Calibration:
    """One for each pool of rows, in which each of the sample's rows stands `repeats` times."""
    classes, known = logits.shape[1] + 1, ~np.isnan(logits[:, 0])
    sizes = np.array([np.bincount(actual[rows], minlength=classes) for rows in pools]) / repeats
    # Outcomes stop short of certainty, so that a perfect ranking has a finite slope. This is
    # Jeffreys' prior: Platt's uniform one flattens the risks of a rare class twice as much.
    doubts = 0.5 / (sizes + 1)
    outcomes = np.where(np.eye(classes), 1 - doubts[:, :, None], doubts[:, :, None] / (classes - 1))
    totals = np.einsum("pk,pkc->pc", sizes, outcomes)
    with np.errstate(invalid="ignore"):  # A seed with one finished fold has an empty pool.
        base_rates = totals / totals.sum(axis=1, keepdims=True)
    intercepts = np.log(base_rates[:, 1:] / base_rates[:, :1])
    slope = np.full(len(pools), _LEAST_SLOPE)

    samples = [
        _thinned(rows if known.all() else rows[known[rows]], logits, actual) for rows in pools
    ]
    fitted = np.flatnonzero([len(rows) for rows in samples])
    for some, rows, real in padded([samples[at] for at in fitted], classes - 1):
        pool, codes = fitted[some], actual[rows]
        # Each class keeps its share of the pool, whichever of its rows are in the sample.
        cells = np.arange(len(pool))[:, None] * classes + codes
        drawn = np.bincount(cells[real], minlength=len(pool) * classes)[cells]
        weights = real * sizes[pool[:, None], codes] / np.maximum(drawn, 1)
        x = np.nan_to_num(logits[rows]).transpose(0, 2, 1)
        shares = outcomes[pool[:, None], codes, 1:].transpose(0, 2, 1)
        intercepts[pool], slope[pool] = fit_lines(x, shares, weights)
        least = _LEAST_SLOPE / np.abs(x * real[:, None]).max(axis=(1, 2), initial=1)
        if (flat := slope[pool] < least).any():
            line = fit_lines(x[flat], shares[flat], weights[flat], least[flat])
            intercepts[pool[flat]], slope[pool[flat]] = line
    return Calibration(intercepts, slope, base_rates)


def _thinned(rows: np.ndarray, logits: np.ndarray, actual: np.ndarray) -> np.ndarray:
    if len(rows) <= _MOST_ROWS:
        return rows
    classes, codes, kept = logits.shape[1] + 1, actual[rows], []
    for code in range(classes):
        members = rows[codes == code]
        own = logits[members, code - 1] if code else logits[members].max(axis=1)
        count = min(len(members), max(_MOST_ROWS // classes, 1))
        places = (np.arange(count) + 0.5) * len(members) / max(count, 1)
        kept.append(members[np.argsort(own)[places.astype(np.intp)]])
    return np.concatenate(kept)


def bound_below(values: np.ndarray, share: float, repeats: float = 1) -> float:
    """What this share of fresh values will reach, on average.

    The k-th smallest of n values has k / (n + 1) of fresh ones below it. Each stands `repeats`
    times among `values`.
    """
    if not len(values):
        return np.nan
    rank = (1 - share) * (len(values) / repeats + 1)
    place = np.clip((rank - 0.5) * repeats - 0.5, 0, len(values) - 1)
    ends = [int(np.floor(place)), int(np.ceil(place))]
    low, high = np.partition(values, ends)[ends]
    return low + (place - ends[0]) * (high - low)
