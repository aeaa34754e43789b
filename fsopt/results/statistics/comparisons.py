"""Paired tests between the methods of one dataset."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from fsopt.results import metrics
from fsopt.results.frames import Block, text
from fsopt.results.manifest import Task
from fsopt.results.metrics import defined_mean, merit, ratio
from fsopt.results.scored import Scored
from fsopt.results.statistics.adjust import LEVEL, holm
from fsopt.results.statistics.wilcoxon import signed_rank

COMPARED: dict[Task, tuple[str, ...]] = {
    "classification": metrics.CLASSIFICATION,
    "regression": metrics.REGRESSION[:8],
    "clustering": ("fitness", "silhouette"),
    "functions": ("fitness",),
}


def comparisons(rivals: list[Scored], compared: tuple[str, ...]) -> Iterator[Block]:
    """Every pair once, on the seeds that both have whole. `method` is the earlier rival."""
    labels = text(result.jobs.method.label for result in rivals)
    first, second = np.triu_indices(len(rivals), 1)
    for metric in compared:
        per_seed = by_common_seed(rivals, [result.per_seed[metric] for result in rivals])
        with np.errstate(invalid="ignore"):
            ours, theirs = per_seed[first], per_seed[second]
            differences = np.where(ours == theirs, 0, ours - theirs)
        paired = ~np.isnan(differences)
        if metric in rivals[0].shifts:
            test = "corrected t"
            folds = by_common_seed(rivals, [r.jobs.by_seed(r.per_job[metric]) for r in rivals])
            statistic, p = corrected_t(
                (folds[first] - folds[second]).reshape(len(first), -1), _test_to_train(rivals[0])
            )
            ours, theirs = (defined_mean(np.where(paired, v, np.nan)) for v in (ours, theirs))
            lead = merit(metric, ours) - merit(metric, theirs)
        else:
            test = "wilcoxon"
            statistic, p, lead = signed_rank(merit(metric, differences))
        adjusted = holm(p)
        verdict = np.where(adjusted < LEVEL, np.where(lead > 0, "better", "worse"), "tie")
        yield {
            "dataset": rivals[0].jobs.dataset.name,
            "metric": metric,
            "method": labels[first],
            "versus": labels[second],
            "test": test,
            "difference": defined_mean(differences),
            "p_value": p,
            "p_adjusted": adjusted,
            "statistic": statistic,
            "seeds": paired.sum(axis=1),
            "verdict": np.where(np.isnan(p), "", verdict).astype(object),
        }


def by_common_seed(rivals: list[Scored], values: list[np.ndarray]) -> np.ndarray:
    """Rivals by seeds by whatever else, with NaN where a rival lacks a seed."""
    seeds = np.unique(np.concatenate([result.jobs.whole_seeds for result in rivals]))
    table = np.full((len(rivals), len(seeds), *values[0].shape[1:]), np.nan)
    for row, result, value in zip(table, rivals, values, strict=True):
        row[np.searchsorted(seeds, result.jobs.whole_seeds)] = value
    return table


def _test_to_train(result: Scored) -> float:
    dataset = result.jobs.dataset
    tested = result.rows_per_seed / len(dataset.folds)
    return tested / max(dataset.rows - tested, 1)


def corrected_t(differences: np.ndarray, test_to_train: float) -> tuple[np.ndarray, np.ndarray]:
    """Nadeau and Bengio's (2003) test of each row, whose folds share training rows."""
    count, mean = (~np.isnan(differences)).sum(axis=1), defined_mean(differences)
    variance = ratio(np.nansum((differences - mean[:, None]) ** 2, axis=1), count - 1)
    with np.errstate(all="ignore"):
        t = np.where(mean == 0, 0, mean / np.sqrt((1 / count + test_to_train) * variance))
    return t, 2 * stdtr(count - 1, -np.abs(t))
