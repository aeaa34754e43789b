"""The cuts that a points score may use: round numbers, spread over each column's rows."""

import numpy as np

MOST_CUTS = 12
"""For each column. Finer cuts would be less round, and would follow the sample's noise."""
_RAREST_SHARE, _RAREST_ROWS = 0.025, 3
"""The least that a cut leaves on either side, so that no item describes one or two patients."""
_DIGITS = 9
"""Of a width's logarithm, so that 0.3 - 0.2 counts as a tenth."""
_EXACT_POWERS = 22
"""Powers of ten are exact up to here, so a cut is the very number that its digits are read as."""


def round_cuts(Z: np.ndarray) -> np.ndarray:
    """Columns by MOST_CUTS, ascending, filled up with infinity.

    A column's sorted rows are covered by equal stretches that overlap by half, and each stretch
    gives its roundest number.
    """
    rows = len(Z)
    rarest = min(max(_RAREST_ROWS, round(_RAREST_SHARE * rows)), max(rows // 2, 1))
    places = np.linspace(rarest - 1, rows - rarest, MOST_CUTS + 2).round().astype(int)
    marks = np.sort(Z.T, axis=1)[:, places].astype(float)
    low, middle, high = marks[:, :-2], marks[:, 1:-1], marks[:, 2:]
    cuts, varies = np.full(low.shape, np.inf), low < high
    # A stretch includes its lower end if that leaves rows below, or many ages of 60 would give 61.
    low = np.where(low > marks[:, :1], np.nextafter(low, -np.inf), low)
    cuts[varies] = roundest(low[varies], middle[varies], high[varies])
    cuts.sort(axis=1)
    cuts[:, 1:][cuts[:, 1:] == cuts[:, :-1]] = np.inf
    return np.sort(cuts, axis=1)


def roundest(low: np.ndarray, near: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Above `low` and up to `high`, the nearest to `near` of the roundest numbers there.

    A stretch that is 1 to 10 wide gives a multiple of 5, or else a whole number. Others scale.
    """
    found, open_ = high.copy(), np.ones(len(low), dtype=bool)
    power = np.floor(np.log10(high - low).round(_DIGITS)).clip(-_EXACT_POWERS, _EXACT_POWERS)
    for digit in 5, 1:
        up, down = digit * 10 ** np.maximum(power, 0), 10 ** np.maximum(-power, 0)
        nearest = np.round(near * down / up)
        for multiple in nearest, nearest + 1, nearest - 1:
            cut = multiple * up / down + 0.0  # Never -0.
            fits = open_ & (low < cut) & (cut <= high)
            found[fits], open_[fits] = cut[fits], False
    return found


def least_on(cuts: np.ndarray) -> np.ndarray:
    """The least value that is on each cut. A file in single precision holds 0.9 as 0.89999998."""
    with np.errstate(over="ignore"):
        single = cuts.astype(np.float32).astype(float)
    # Whole numbers are held exactly, and the tiniest cuts not at all.
    return np.where((cuts == cuts.round()) | (single == 0), cuts, np.minimum(cuts, single))


def binned(Z: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Columns by rows: how many of its column's cuts each value reaches."""
    bins = np.zeros(Z.shape, dtype=np.uint8)
    for cut in least_on(cuts).T:
        bins += cut <= Z
    return np.ascontiguousarray(bins.T)
