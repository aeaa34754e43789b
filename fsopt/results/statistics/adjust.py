"""Holm's correction for multiple tests. An undefined p-value (NaN) does not count as a test.

statsmodels' own imports scipy.stats, which would add 0.4 s of CPU to a small study.
"""

import numpy as np

LEVEL = 0.05
NORMAL_QUANTILE = 1.959963984540054
"""How many standard errors each end of an interval lies from its middle, at that level."""


def verdicts(adjusted: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Empty where no test was possible."""
    verdict = np.where(adjusted < LEVEL, np.where(ahead, "better", "worse"), "tie")
    return np.where(np.isnan(adjusted), "", verdict).astype(object)


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
