"""95% intervals for pooled metrics, from a jackknife over subjects."""

import numpy as np
from scipy.special import stdtrit

from fsopt.results.metrics import defined_mean
from fsopt.results.scored import Scored

REUSE = 1.5


def jackknife_variance(shifts: np.ndarray, blocks: int) -> np.ndarray:
    """`shifts` has the blocks last. Those that no seed tested hold zero."""
    squares = (shifts**2).sum(axis=-1) - shifts.sum(axis=-1) ** 2 / blocks
    return np.maximum(squares, 0) * (blocks - 1) / blocks


def reuse_factor(result: Scored) -> float:
    return 1.0 if result.jobs.dataset.validation == "external" else REUSE


def interval(result: Scored, metric: str, mean: float) -> tuple[float, float]:
    variance = jackknife_variance(defined_mean(result.shifts[metric], axis=0), result.blocks)
    quantile = stdtrit(result.blocks - 1, 0.975) * np.sqrt(reuse_factor(result))
    if not result.jobs.dataset.classes:
        return _regression_interval(metric, mean, quantile * np.sqrt(variance))
    floor = -1 if metric == "mcc" else 0
    share, variance = (mean - floor) / (1 - floor), variance / (1 - floor) ** 2
    rows = _rows_behind(result, metric)
    subjects = rows * result.subjects / result.rows
    # With no errors the jackknife sees no variance, and the count of subjects takes over.
    trials = min(rows, (share * (1 - share) + 1 / subjects) / (variance + 1 / subjects**2))
    low, high = _wilson(share, trials, quantile)
    return min(floor + low * (1 - floor), mean), max(floor + high * (1 - floor), mean)


def _rows_behind(result: Scored, metric: str) -> float:
    """The number of independent trials that a metric amounts to, if rows are independent."""
    actual, predicted = result.totals[:2].mean(axis=-1) * result.rows / result.rows_per_seed
    rest = result.rows - actual
    if metric == "accuracy":
        return result.rows
    counts = {
        "sensitivity": actual,
        "specificity": rest,
        "precision": predicted,
        "f1": actual + predicted,
    }.get(metric)
    if counts is None:
        counts = actual
    elif len(counts) == 2:
        counts = counts[1:]
    counts = np.maximum(counts[counts > 0], 1)
    return len(counts) ** 2 / (1 / counts).sum()


def _wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    extra = quantile**2 / trials
    margin = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    low, high = (share + extra / 2 + np.array([-margin, margin])) / (1 + extra)
    return max(low, 0.0), min(high, 1.0)


def _regression_interval(metric: str, mean: float, margin: float) -> tuple[float, float]:
    """Symmetric on a scale that has no ends, so that it stays within the metric's range."""
    steps = np.array([-margin, margin])
    with np.errstate(all="ignore"):
        if metric == "mbe":
            ends = mean + steps
        elif metric in ("rmse", "mae", "rrmse"):
            ends = mean * np.exp(steps / mean)
        elif metric == "nse":
            ends = 1 - (1 - mean) * np.exp(-steps / (1 - mean))
        else:
            ends = np.tanh(np.arctanh(mean) + steps / (1 - mean**2))
            ends = ends if metric == "r" else np.maximum(ends, 0)
    if np.isnan(margin):
        return np.nan, np.nan
    return np.fmin(ends[0], mean), np.fmax(ends[1], mean)
