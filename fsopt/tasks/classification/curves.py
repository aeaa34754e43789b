"""The calibration, decision and precision-recall curves of held-out probabilities."""

from collections.abc import Iterator

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.jobs import Jobs
from fsopt.results.metrics import ratio
from fsopt.results.statistics.adjust import NORMAL_QUANTILE

_THRESHOLDS = np.arange(1, 100) / 100
_RECALLS = np.arange(1, 51) / 50
_MOST_BINS, _FEWEST_BINS, _ROWS_A_BIN = 10, 3, 20


def risk_curves(jobs: Jobs) -> Iterator[tuple[str, Block]]:
    """Over the rows of every whole seed together."""
    if not jobs.has("probabilities") or not len(jobs.whole_seeds):
        return
    rows, classes = jobs.in_whole_seed[jobs.row_job], jobs.dataset.classes
    probabilities, actual = (jobs.joined(name)[rows] for name in ("probabilities", "actual"))
    subjects = int(np.count_nonzero(np.bincount(jobs.subjects[rows])))
    for code in range(len(classes) == 2, len(classes)):
        order = np.argsort(probabilities[:, code])
        risk, occurred = probabilities[order, code], actual[order] == code
        names = jobs.names | {"class": classes[code]}
        yield "calibration", names | _calibration(risk, occurred, subjects)
        if len(classes) == 2 and occurred.any():
            yield "decision_curve", jobs.names | _net_benefit(risk, occurred)
            yield "precision_recall", jobs.names | _precision(risk, occurred)


def _calibration(risk: np.ndarray, occurred: np.ndarray, subjects: int) -> Block:
    """In bins of equal size, with Wilson's interval for the subjects that each amounts to."""
    count = np.clip(subjects // _ROWS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    bins = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
    rows = np.bincount(bins)
    mean, observed = (ratio(np.bincount(bins, v), rows)[rows > 0] for v in (risk, occurred))
    size, z = rows[rows > 0] * subjects / len(risk), NORMAL_QUANTILE
    centre = (observed * size + z**2 / 2) / (size + z**2)
    margin = z * np.sqrt(size * observed * (1 - observed) + z**2 / 4) / (size + z**2)
    ends = {"ci_low": (centre - margin).clip(0, 1), "ci_high": (centre + margin).clip(0, 1)}
    return {"probability": mean, "observed": observed, **ends, "subjects": size}


def _called(risk: np.ndarray, occurred: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows at or above each cut, and the events among them. `risk` ascends."""
    below = np.searchsorted(risk, cuts)
    return len(risk) - below, occurred.sum() - np.r_[0, occurred.cumsum()][below]


def _net_benefit(risk: np.ndarray, occurred: np.ndarray) -> Block:
    """Vickers and Elkin (2006)."""
    called, events = _called(risk, occurred, _THRESHOLDS)
    harm, prevalence = _THRESHOLDS / (1 - _THRESHOLDS), occurred.mean()
    return {
        "threshold": _THRESHOLDS,
        "net_benefit": (events - (called - events) * harm) / len(risk),
        "treat_all": prevalence - (1 - prevalence) * harm,
    }


def _precision(risk: np.ndarray, occurred: np.ndarray) -> Block:
    """At the highest threshold that reaches each recall."""
    descending = risk[occurred][::-1]
    cuts = descending[np.ceil((_RECALLS * len(descending)).round(6)).astype(np.intp) - 1]
    called, events = _called(risk, occurred, cuts)
    return {"recall": _RECALLS, "precision": events / called, "threshold": cuts}
