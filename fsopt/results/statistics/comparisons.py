"""Paired tests between the methods of one dataset."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fsopt.results.frames import Block, text
from fsopt.results.measured import Measured
from fsopt.results.metrics import Metric, PooledMetric, defined_mean, ratio
from fsopt.results.statistics.adjust import LEVEL, holm, verdicts
from fsopt.results.statistics.intervals import reuse_factor, sampling_variance
from fsopt.results.statistics.wilcoxon import signed_rank, walsh_interval


class TTest(NamedTuple):
    """Of each pair of methods."""

    t: np.ndarray
    p: np.ndarray
    low: np.ndarray
    high: np.ndarray


def comparisons(rivals: list[Measured], compared: list[Metric]) -> Iterator[Block]:
    """Every pair once, on the seeds that both have whole. `method` is the earlier rival."""
    labels = text(result.jobs.method.label for result in rivals)
    first, second = np.triu_indices(len(rivals), 1)
    for metric in compared:
        per_seed = _by_seed(rivals, [result.per_seed[metric.name] for result in rivals])
        ours, theirs = per_seed[first], per_seed[second]
        with np.errstate(invalid="ignore"):
            differences = np.where(ours == theirs, 0, ours - theirs)
        paired = ~np.isnan(differences)
        if isinstance(metric, PooledMetric):
            tests = _prediction_tests(rivals, metric, differences)
            ours, theirs = (defined_mean(np.where(paired, v, np.nan)) for v in (ours, theirs))
            lead = metric.merit(ours) - metric.merit(theirs)
        else:
            statistic, p, lead = signed_rank(metric.merit(differences))
            tests = {"test": "wilcoxon", "statistic": statistic, "p_value": p}
            tests["ci_low"], tests["ci_high"] = walsh_interval(differences, p < LEVEL)
        adjusted = holm(tests["p_value"])
        yield {
            "dataset": rivals[0].jobs.dataset.name,
            "metric": metric.name,
            "method": labels[first],
            "versus": labels[second],
            "difference": defined_mean(differences),
            **tests,
            "p_adjusted": adjusted,
            "seeds": paired.sum(axis=1),
            "verdict": verdicts(adjusted, lead > 0),
        }


def _by_seed(rivals: list[Measured], values: list[np.ndarray]) -> np.ndarray:
    """Rivals by seeds by whatever else, with NaN where a rival lacks a seed."""
    seeds = np.unique(np.concatenate([result.jobs.whole_seeds for result in rivals]))
    table = np.full((len(rivals), len(seeds), *values[0].shape[1:]), np.nan)
    for row, result, value in zip(table, rivals, values, strict=True):
        row[np.searchsorted(seeds, result.jobs.whole_seeds)] = value
    return table


def _prediction_tests(
    rivals: list[Measured], metric: PooledMetric, differences: np.ndarray
) -> Block:
    """The corrected t-test alone rejects too often for weak models, so both tests must agree.

    The interval spans both of theirs, and so holds 0 unless they do.
    """
    jackknife, dataset = _paired_jackknife(rivals, metric, differences), rivals[0].jobs.dataset
    corrected = TTest(*np.full((len(TTest._fields), len(differences)), np.nan))
    if dataset.resampled:
        folds = _by_seed(rivals, [r.jobs.by_seed(r.per_job[metric.name]) for r in rivals])
        first, second = np.triu_indices(len(rivals), 1)
        tested = rivals[0].rows_per_seed / len(dataset.folds)
        by_fold = (folds[first] - folds[second]).reshape(len(differences), -1)
        corrected = corrected_t(by_fold, tested / (dataset.rows - tested))
    t, p = np.where(corrected.p > jackknife.p, corrected[:2], jackknife[:2])
    contradict = (p < LEVEL) & (corrected.t * jackknife.t < 0)
    ends = np.array(
        [np.fmin(jackknife.low, corrected.low), np.fmax(jackknife.high, corrected.high)]
    )
    span = metric.bounds[1] - metric.bounds[0]
    low, high = np.where(np.isnan(p), np.nan, ends.clip(-span, span))
    return {
        "test": np.where(np.isnan(corrected.p), "paired jackknife", "corrected t").astype(object),
        "ci_low": low,
        "ci_high": high,
        "statistic": t,
        "p_value": np.where(contradict, 1, p),
        "p_corrected_t": corrected.p,
        "p_jackknife": jackknife.p,
    }


def _t_test(mean: np.ndarray, variance: np.ndarray, freedom: np.ndarray) -> TTest:
    with np.errstate(all="ignore"):
        t = np.where(mean == 0, 0, mean / np.sqrt(variance))
    margin = stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(variance)
    return TTest(t, 2 * stdtr(freedom, -np.abs(t)), mean - margin, mean + margin)


def corrected_t(differences: np.ndarray, test_to_train: float) -> TTest:
    """Nadeau and Bengio's (2003) test of each row, whose folds share training rows."""
    count, mean = (~np.isnan(differences)).sum(axis=1), defined_mean(differences)
    variance = ratio(np.nansum((differences - mean[:, None]) ** 2, axis=1), count - 1)
    return _t_test(mean, ratio(variance, count) + test_to_train * variance, count - 1)


def _paired_jackknife(
    rivals: list[Measured], metric: PooledMetric, differences: np.ndarray
) -> TTest:
    shifts = _by_seed(rivals, [result.shifts[metric.name] for result in rivals])
    factors = np.array([reuse_factor(result, *metric.reuse_in_tests) for result in rivals])
    rows, subjects, blocks = np.array([(r.rows, r.subjects, r.blocks) for r in rivals]).T
    first, second = np.triu_indices(len(rivals), 1)
    fewer = np.where(rows[second] < rows[first], second, first)
    variance, resampled = np.empty(len(first)), rivals[0].jobs.dataset.resampled
    for rival in range(len(rivals) - 1):  # All pairs at once could take gigabytes.
        own = first == rival
        paired = shifts[rival] - shifts[rival + 1 :]
        variance[own] = sampling_variance(differences[own], paired, blocks[fewer[own]], resampled)
    mean = defined_mean(differences)
    # Measured from the null value, as in McNemar's test, the variance is never zero.
    variance = variance * (factors[first] + factors[second]) / 2 + mean**2 / subjects[fewer]
    return _t_test(mean, variance, blocks[fewer] - 1)
