"""Stability of feature selection (Nogueira, Sechidis and Brown 2018, JMLR 18)."""

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.statistics.adjust import NORMAL_QUANTILE


def stability(selected: np.ndarray, sizes: np.ndarray, features: int) -> Block:
    """`selected` holds the subsets end to end, and `sizes` their lengths."""
    subsets, shares = len(sizes), sizes / features
    share = sizes.mean() / features
    chance = share * (1 - share)
    phi = low = high = np.nan
    if subsets > 1 and chance > 0:
        frequency = np.bincount(selected, minlength=features) / subsets
        phi = 1 - subsets / (subsets - 1) * np.mean(frequency * (1 - frequency)) / chance
        owner = np.repeat(np.arange(subsets), sizes)
        overlap = np.bincount(owner, frequency[selected], subsets) / features
        influence = overlap - shares * share + phi / 2 * (2 * share * shares - shares - share + 1)
        margin = NORMAL_QUANTILE * 2 * influence.std() / chance / np.sqrt(subsets)
        low, high = max(phi - margin, min(phi, -1 / (subsets - 1))), min(phi + margin, 1.0)
    return {"stability": phi, "ci_low": low, "ci_high": high, "jobs": subsets}
