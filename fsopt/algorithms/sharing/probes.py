"""Made-up rows, on which a model is asked what it would answer. None of them is ever stored."""

import numpy as np

from fsopt.algorithms.summaries import SHARES, Summary

_LEAST_BLEND = 0.2
_MOST_GRADES = 10
"""A column with so few values holds grades or flags, and no row lies between them."""
_MOST_DIRECTIONS = 500
_MOST_UNSEEN = 0.5
"""In a wide table, about this share of a new row's variance is in directions no known row has."""


def around(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Blends of a row and noise, which keep the rows' mean and covariance."""
    mean = rows.mean(axis=0)
    deviations = rows - mean
    some = rng.permutation(deviations)[:_MOST_DIRECTIONS]
    unseen = _MOST_UNSEEN * min(1, rows.shape[1] / len(rows))
    noise = rng.standard_normal((count, len(some))) @ some * np.sqrt((1 - unseen) / len(some))
    noise += rng.standard_normal(noise.shape) * deviations.std(axis=0) * np.sqrt(unseen)
    blend = rng.uniform(_LEAST_BLEND, 1, (count, 1))
    probes = mean + np.sqrt(1 - blend**2) * rng.choice(deviations, count) + blend * noise
    for column, values in enumerate(rows.T):
        if len(grades := np.unique(values)) <= min(_MOST_GRADES, len(rows) // 2):
            between = (grades[1:] + grades[:-1]) / 2
            probes[:, column] = grades[np.searchsorted(between, probes[:, column])]
    return probes


def from_summary(
    summary: Summary, fill: np.ndarray, levels: dict[int, int], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows in the file's units, with each feature drawn alone. `levels` counts a category's."""
    X, shares = rng.random((count, len(fill))), np.r_[0, SHARES, 1]
    marks = np.vstack([summary.range[0], summary.quantiles, summary.range[1]])
    marks[len(marks) // 2] = fill
    for feature, (column, values) in enumerate(zip(X.T, marks.T, strict=True)):
        if feature in levels:
            weights = np.nan_to_num(summary.level_shares[:, feature])
            weights = weights if weights.any() else np.ones(levels[feature])
            column[:] = rng.choice(len(weights), count, p=weights / weights.sum())
            continue
        known = ~np.isnan(values)
        column[:] = np.interp(column, shares[known], values[known])
        if summary.distinct[feature] == 2:
            column[:] = np.where(column > (values[0] + values[-1]) / 2, values[-1], values[0])
    return X
