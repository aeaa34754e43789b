"""The cuts that a points score may use: round numbers, spread over each column's rows."""

import numpy as np

MOST_CUTS = 12
"""For each column. Finer cuts would be less round, and would follow the sample's noise."""
_RAREST_SHARE, _RAREST_ROWS = 0.025, 3
"""The least that a cut leaves on either side, so that no item describes one or two patients."""
_EXACT_POWERS = 22
"""Powers of ten are exact up to here, so a cut is the very number that its digits are read as."""


def round_cuts(Z: np.ndarray) -> np.ndarray:
    """Columns by MOST_CUTS, ascending, filled up with infinity.

    A column's rows are dealt in order into equal stretches, and each gives its roundest number.
    """
    rows = len(Z)
    rarest = min(max(_RAREST_ROWS, round(_RAREST_SHARE * rows)), max(rows // 2, 1))
    places = np.linspace(rarest - 1, rows - rarest, 2 * MOST_CUTS + 1).round().astype(int)
    marks = np.sort(Z.T, axis=1)[:, places].astype(float)
    low, middle, high = marks[:, :-1:2], marks[:, 1::2], marks[:, 2::2]
    cuts, varies = np.full(low.shape, np.inf), low < high
    cuts[varies] = roundest(low[varies], middle[varies], high[varies])
    return np.sort(cuts, axis=1)


def roundest(low: np.ndarray, near: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Above `low` and up to `high`: a multiple of the largest of ... 10, 5, 1, 0.5 ... that has
    one there, and of several the nearest to `near`."""
    found, open_ = high.copy(), np.ones(len(low), dtype=bool)
    # A step wider than the stretch has at most one multiple in it, so still wider ones add nothing.
    widest = np.floor(np.log10(high - low)) + 1
    for drop, digit in (0, 1), (1, 5), (1, 1), (2, 5):
        power = (widest - drop).clip(-_EXACT_POWERS, _EXACT_POWERS)
        up, down = digit * 10 ** np.maximum(power, 0), 10 ** np.maximum(-power, 0)
        steps = near * down / up
        nearest = np.round(steps)
        towards = np.where(steps < nearest, -1, 1)
        for multiple in nearest, nearest + towards, nearest - towards:
            cut = multiple * up / down + 0.0  # Never -0.
            fits = open_ & (low < cut) & (cut <= high)
            found[fits], open_[fits] = cut[fits], False
    return found


def binned(Z: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Columns by rows: how many of its column's cuts each value reaches."""
    bins = np.zeros(Z.shape, dtype=np.uint8)
    for cut in cuts.T:
        bins += cut <= Z
    return np.ascontiguousarray(bins.T)
