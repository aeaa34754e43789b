"""What a table's values say of their scale."""

import numpy as np

_ENOUGH_CELLS = 200_000
"""These fix the top percentile well, and take no time to sort."""
_LARGEST_LOG = 100
"""No instrument's logarithms reach this, and nearly all plain intensities do."""
_MOST_NEGATIVE = 0.4
"""Taking off a background leaves up to a third of the values negative. Ratios have about half."""


def some_values(values: np.ndarray) -> np.ndarray:
    """From every sample, for evenly spaced genes."""
    cells = values[:, :: values.size // _ENOUGH_CELLS + 1].ravel()
    return cells[~np.isnan(cells)]


def are_centred(cells: np.ndarray) -> bool:
    return bool((cells < 0).mean() > _MOST_NEGATIVE)


def are_unlogged(cells: np.ndarray) -> bool:
    return bool(np.quantile(cells, 0.99) > _LARGEST_LOG) and not are_centred(cells)
