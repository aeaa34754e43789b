"""How well the risks order the rows by their time to the event."""

from functools import partial

import numpy as np

from fsopt.algorithms.concordance import concordant_pairs
from fsopt.results.metrics import PooledMetric, Tested, ratio
from fsopt.tasks.survival.censoring import Censoring

_ROUNDING = 1e-9
"""Leaving out a fold's only pairs leaves this much of their sum."""
_TRIALS_AN_EVENT = 3
"""On noise, C varies as a share of at most this many independent trials for each event."""


def _pairs(
    tested: Tested, time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """By cell: pairs won, and pairs. Each set of comparable rows weighs the same."""
    group = np.unique(tested.comparable, return_inverse=True)[1]
    won, pairs = concordant_pairs(time, event, tested["predicted"], group, weights)
    total = np.bincount(group, pairs)[group]
    total[total < _ROUNDING] = np.inf
    return tested.totals(won / total, pairs / total)


def _harrell(tested: Tested) -> np.ndarray:
    return _pairs(tested, *tested["actual"].T)


def _uno(tested: Tested) -> np.ndarray:
    """Uno et al. (2011), of the events before the last horizon."""
    time, event = tested["actual"].T
    early = time < tested.jobs.records[0]["horizons"][-1]
    return _pairs(tested, time, event, np.where(early, Censoring(tested).of_events() ** 2, 0))


def _cases_and_controls(tested: Tested, horizon: float) -> np.ndarray:
    censoring = Censoring(tested)
    control = censoring.time > horizon
    case = censoring.event & ~control
    # A row censored before the horizon comes before every case, and so is in no pair.
    return _pairs(tested, case + 2 * control, case, censoring.of_events())


def _events(tested: Tested, horizon: float = np.inf) -> np.ndarray:
    time, event = tested["actual"].T
    return tested.totals(event * (time <= horizon), time >= horizon)


_concordance = partial(
    PooledMetric,
    bounds=(0, 1),
    chance=0.5,
    value=lambda sums: ratio(sums[0], np.where(sums[1] > _ROUNDING, sums[1], 0)),
    rows_per_term=2,
    interval="share",
    trials=(_events, lambda sums: _TRIALS_AN_EVENT * sums[0]),
    reuse=(1.0, 2.5),
    reuse_in_tests=(1.3, 3.6),
)


def auc_at(horizon: float) -> PooledMetric:
    """Of the rows with the event by then, against those known to be without it."""
    return _concordance(
        name="auc",
        label="AUC",
        sums=partial(_cases_and_controls, horizon=horizon),
        trials=(partial(_events, horizon=horizon), lambda n: 4 * n[0] * n[1] / (n[0] + n[1])),
    )


METRICS = (
    _concordance(name="c_index", label="C-index", shown="everywhere", sums=_harrell),
    _concordance(name="c_uno", label="Uno's C", shown="everywhere", sums=_uno),
)
