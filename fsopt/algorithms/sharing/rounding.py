"""How few subjects a figure may describe, and the round numbers that replace a subject's own."""

import numpy as np

FEWEST = 5
"""No count, mean, leaf or level describes fewer subjects. Statistics offices use the same rule."""
FEWEST_FOR_QUARTILES = 10
"""Among fewer, the quartiles are most of the values."""
_STEPS_IN_RANGE = 10
_STEPS_IN_SPREAD = 20
"""Rounding by a twentieth of the middle half moves no reader's conclusion."""
_LARGEST_POWER = 300


def is_small(count: np.ndarray) -> np.ndarray:
    """A count of none tells of nobody."""
    count = np.round(count, 6)
    return (count > 0) & (count < FEWEST)


def round_step(size: np.ndarray) -> np.ndarray:
    """The largest of 1, 2 or 5 times a power of ten that is within `size`, or 1 for no size."""
    size = np.where(np.isfinite(size) & (size > 0), size, 1)
    power = 10.0 ** np.floor(np.log10(size)).clip(-_LARGEST_POWER, _LARGEST_POWER)
    return power * np.select([size >= 5 * power, size >= 2 * power], [5, 2], 1)


def on_grid(values: np.ndarray, step: np.ndarray, way: np.ufunc = np.rint) -> np.ndarray:
    """As the multiples are written, so that three tenths is 0.3."""
    multiples = way(np.round(values / step, 9)) * step
    written = [float(f"{value:z.14g}") for value in np.ravel(multiples).tolist()]
    return np.reshape(written, np.shape(multiples))


def two_digits(values: np.ndarray) -> np.ndarray:
    return np.array([float(f"{value:.2g}") for value in values.tolist()])


def widened(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Round ends around a least and a greatest value. A positive quantity stays positive."""
    step = round_step((high - low) / _STEPS_IN_RANGE)
    below, above = on_grid(low, step, np.floor), on_grid(high, step, np.ceil)
    below = np.where((low > 0) & (below <= 0), round_step(low), below)
    return np.where(low == high, two_digits(low), [below, above])


def fine_step(spread: np.ndarray, size: np.ndarray) -> np.ndarray:
    """For a median or quartile. `size` stands in where the values have no spread."""
    return round_step(np.where(spread > 0, spread, np.abs(size)) / _STEPS_IN_SPREAD)
