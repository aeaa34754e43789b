"""The calibration, decision and precision-recall curves of held-out probabilities."""

from collections.abc import Iterator

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.jobs import Jobs
from fsopt.results.metrics import ratio
from fsopt.results.statistics.adjust import NORMAL_QUANTILE
from fsopt.tasks.classification.metrics.confusion import scored_classes
from fsopt.tasks.common.risk_curves import THRESHOLDS, net_benefit, risk_bins

_RECALLS = np.arange(1, 51) / 50
_SUBJECTS_A_BIN = 20
"""With fewer, one subject moves a bin's observed share by over 5 points."""


def risk_curves(jobs: Jobs) -> Iterator[tuple[str, Block]]:
    """Over the rows of every whole seed together."""
    if not jobs.has("probabilities") or not len(jobs.whole_seeds):
        return
    rows, classes = jobs.whole_rows, jobs.dataset.classes
    probabilities, actual = (jobs.joined(name)[rows] for name in ("probabilities", "actual"))
    subjects = int(np.count_nonzero(np.bincount(jobs.subjects[rows])))
    for code in scored_classes(len(classes)):
        order = np.argsort(probabilities[:, code])
        risk, occurred = probabilities[order, code], actual[order] == code
        names = jobs.names | {"class": classes[code]}
        yield "calibration", names | _calibration(risk, occurred, subjects)
        if len(classes) == 2 and occurred.any():
            yield "decision_curve", jobs.names | _decision_curve(risk, occurred)
            yield "precision_recall", jobs.names | _precision(risk, occurred)


def _calibration(risk: np.ndarray, occurred: np.ndarray, subjects: int) -> Block:
    """In bins of equal size, with Wilson's interval for the subjects that each amounts to."""
    bins = risk_bins(risk, subjects // _SUBJECTS_A_BIN)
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


def _decision_curve(risk: np.ndarray, occurred: np.ndarray) -> Block:
    called, events = _called(risk, occurred, THRESHOLDS)
    return {
        "threshold": THRESHOLDS,
        "net_benefit": net_benefit(events, called - events) / len(risk),
        "treat_all": net_benefit(occurred.mean(), 1 - occurred.mean()),
    }


def _precision(risk: np.ndarray, occurred: np.ndarray) -> Block:
    """At the highest threshold that reaches each recall."""
    descending = risk[occurred][::-1]
    cuts = descending[np.ceil((_RECALLS * len(descending)).round(6)).astype(np.intp) - 1]
    called, events = _called(risk, occurred, cuts)
    return {"recall": _RECALLS, "precision": events / called, "threshold": cuts}
