"""95% intervals for pooled metrics, from a jackknife over subjects."""

import numpy as np
from scipy.special import stdtrit

from fsopt.results.measured import Measured
from fsopt.results.metrics import PooledMetric, defined_mean, ratio

# Leaving one out trains almost the same model every time, so none of its luck averages away.
_LEAVE_ONE_OUT = 1.5


def sampling_variance(
    values: np.ndarray, shifts: np.ndarray, blocks: np.ndarray | int, resampled: bool
) -> np.ndarray:
    """The variance of the mean of `values`, whose last axis is the seeds. NaN is no seed.

    `shifts` has a further axis, the blocks.
    """
    known = ~np.isnan(values)
    seeds = known.sum(axis=-1)
    shift = ratio(np.where(known[..., None], shifts, 0).sum(axis=-2), seeds[..., None])
    spread = (shift**2).sum(axis=-1) - shift.sum(axis=-1) ** 2 / blocks
    variance = np.maximum(spread, 0) * (blocks - 1) / blocks
    if resampled:
        return variance
    # Every seed meets the same test rows, so the luck of its search is not in the shifts.
    squares = np.nansum((values - defined_mean(values)[..., None]) ** 2, axis=-1)
    return variance + squares / np.maximum(seeds * (seeds - 1), 1)


def reuses_rows(result: Measured) -> bool:
    """Whether the tested rows also train the models that test each other."""
    return result.jobs.dataset.validation != "external" and result.jobs.in_whole_seed.sum() > 1


def reuse_factor(result: Measured, perfect: float, at_chance: float) -> float:
    if not reuses_rows(result):
        return perfect
    if 2 * len(result.jobs.dataset.folds) > result.subjects:
        at_chance *= _LEAVE_ONE_OUT
    return at_chance + (perfect - at_chance) * result.strength


def _shows_skill(result: Measured) -> bool:
    return any(
        interval(result, metric, float(defined_mean(result.per_seed[metric.name])))[0]
        > (metric.chance or 0)
        for metric in result.of_skill
    )


def interval(result: Measured, metric: PooledMetric, mean: float) -> tuple[float, float]:
    values, shifts = result.per_seed[metric.name], result.shifts[metric.name]
    if result.blocks < 2 or np.isnan(values).all():
        return np.nan, np.nan
    if metric.needs_skill and reuses_rows(result) and not _shows_skill(result):
        return np.nan, np.nan
    variance = float(
        sampling_variance(values, shifts, result.blocks, result.jobs.dataset.resampled)
    )
    quantile = stdtrit(result.blocks - 1, 0.975) * np.sqrt(reuse_factor(result, *metric.reuse))
    steps = np.array([-1, 1]) * quantile * np.sqrt(variance)
    with np.errstate(all="ignore"):
        match metric.interval:
            case "linear":
                ends = mean + steps
            case "log":
                ends = mean * np.exp(steps / mean)
            case "shortfall":
                ends = 1 - (1 - mean) * np.exp(-steps / (1 - mean))
            case "fisher":
                ends = np.tanh(np.arctanh(mean) + steps / (1 - mean**2))
            case "share":
                ends = _agresti_coull(result, metric, mean, variance, quantile)
    low, high = ends.clip(*metric.bounds)
    return np.fmin(low, mean), np.fmax(high, mean)


def _agresti_coull(
    result: Measured, metric: PooledMetric, mean: float, variance: float, quantile: float
) -> np.ndarray:
    floor, span = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
    share, variance = (mean - floor) / span, variance / span**2
    rows = metric.trials[1](result.sample[metric.trials[0]]) if metric.trials else result.rows
    subjects = rows * result.subjects / result.rows
    # With no errors the jackknife sees no variance, and the count of subjects takes over.
    trials = min(rows, (share * (1 - share) + 1 / subjects) / (variance + 1 / subjects**2))
    total = trials + quantile**2
    centre = (share * trials + quantile**2 / 2) / total
    margin = quantile * np.sqrt(centre * (1 - centre) / total)
    return floor + span * np.array([centre - margin, centre + margin])
