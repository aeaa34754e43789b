"""What the calibration and decision curves of classes and of survival have in common."""

import numpy as np

THRESHOLDS = np.arange(1, 100) / 100
"""The risks from which a subject might be treated."""
_FEWEST_BINS, _MOST_BINS = 3, 10
"""Fewer points show no bend, and tenths are customary."""


def risk_bins(risk: np.ndarray, wanted: float) -> np.ndarray:
    """Each row's bin, of about `wanted` of equal size. Equal risks stay together."""
    count = int(np.clip(wanted, _FEWEST_BINS, _MOST_BINS))
    return np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)


def net_benefit(events: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """Of those treated at each threshold, whose odds weigh a false alarm (Vickers, Elkin 2006)."""
    return events - false_alarms * (THRESHOLDS / (1 - THRESHOLDS))
