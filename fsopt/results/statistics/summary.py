"""Each metric over the whole seeds, with an interval that carries the sample's uncertainty."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import stdtrit

from fsopt.results.frames import Block
from fsopt.results.measured import Measured
from fsopt.results.metrics import JobMetric, Metric, PooledMetric
from fsopt.results.statistics.intervals import interval


def summary(result: Measured, metrics: Iterable[Metric]) -> Iterator[Block]:
    for metric in sorted(metrics, key=lambda metric: metric.name):
        values = result.per_seed[metric.name]
        values = values[~np.isnan(values)]
        row = dict.fromkeys(["mean", "sd", "ci_low", "ci_high", "median", "min", "max"], np.nan)
        if len(values):
            mean, sd = mean_and_sd(values)
            row |= {"mean": mean, "sd": sd, "min": values.min(), "max": values.max()}
            row["median"] = np.median(values)
            if isinstance(metric, PooledMetric):
                row["ci_low"], row["ci_high"] = interval(result, metric, mean)
            elif isinstance(metric, JobMetric) and metric.floor:
                margin = stdtrit(len(values) - 1, 0.975) * sd / np.sqrt(len(values))
                floor = min(metric.floor(result.jobs), values.min())
                row["ci_low"], row["ci_high"] = np.maximum(mean - margin, floor), mean + margin
        yield {**result.jobs.names, "metric": metric.name, **row, "seeds": len(values)}


def estimates(result: Measured, metrics: Iterable[Metric]) -> Iterator[Block]:
    """Each metric's mean and interval alone."""
    for row in summary(result, metrics):
        yield {key: row[key] for key in ("metric", "mean", "ci_low", "ci_high")}


def seed_mean(result: Measured, metric: str) -> float:
    values = result.per_seed[metric]
    values = np.sort(values[~np.isnan(values)])  # so that equal values in any order tie
    return mean_and_sd(values)[0] if len(values) else np.nan


def mean_and_sd(values: np.ndarray) -> tuple[float, float]:
    if not np.isfinite(values).all():
        return sum(values.tolist()), np.nan
    if values.min() == values.max():
        return values[0], 0.0 if len(values) > 1 else np.nan
    # The square of a fitness of 1e-200 underflows. Scaling by a power of two is exact.
    power = np.frexp(np.abs(values).max())[1]
    scaled = np.ldexp(values, -power)
    return np.ldexp(scaled.mean(), power), np.ldexp(scaled.std(ddof=1), power)
