"""The inner loops of the search for a points score.

Rows that meet the same items form a cell, whose number has a bit for each item. A logistic model
of the items needs only each cell's weight and events, so a fit costs the same on any table.
"""

import numpy as np

from fsopt.algorithms.compiled.cache import cached_njit

_MOST_STEPS = 50
_CONVERGED = 1e-7
"""Newton's next step would lower the loss by less than this."""
_LONGEST_STEP = 2.0
"""In log-odds. From a poor start, a full step can overshoot and never come back."""


@cached_njit(error_model="numpy")
def best_cuts(
    bins: np.ndarray, residual: np.ndarray, curvature: np.ndarray, barred: np.ndarray, l2: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's most promising cut to add to a model, and its score statistic."""
    columns, cuts = barred.shape
    gains, places = np.zeros(columns), np.zeros(columns, np.intp)
    sums, whole = np.zeros((cuts + 1, 2)), 0.0
    for row in range(len(residual)):
        whole += curvature[row]
    for column in range(columns):
        for row in range(len(residual)):
            sums[bins[column, row], 0] += residual[row]
            sums[bins[column, row], 1] += curvature[row]
        slope = bend = 0.0
        for cut in range(cuts - 1, -1, -1):
            slope, bend = slope + sums[cut + 1, 0], bend + sums[cut + 1, 1]
            sums[cut + 1, 0] = sums[cut + 1, 1] = 0.0
            gain = slope * slope / (bend * (1 - bend / whole) + l2)
            if gain > gains[column] and not barred[column, cut]:
                gains[column], places[column] = gain, cut
    return gains, places


@cached_njit(error_model="numpy")
def split_cells(
    cells: np.ndarray,
    bit: int,
    bins: np.ndarray,
    cut: int,
    weights: np.ndarray,
    events: np.ndarray,
) -> np.ndarray:
    """Each cell's weight and events, once a column's cut is added as the item of this bit."""
    sums = np.zeros((2 << bit, 2))
    for row in range(len(cells)):
        cell = cells[row] + (np.intp(bins[row] > cut) << bit)
        sums[cell, 0] += weights[row]
        sums[cell, 1] += events[row]
    return sums


@cached_njit(error_model="numpy")
def fit_cells(design: np.ndarray, sums: np.ndarray, l2: float, fitted: np.ndarray) -> float:
    """Move `fitted` to the least penalised loss, and give that. The first column is of ones."""
    size = len(fitted)
    system, loss = np.zeros((size, size + 1)), 0.0
    for _ in range(_MOST_STEPS):
        loss = 0.0
        for i in range(size):
            for j in range(size + 1):
                system[i, j] = 0.0
            if i:
                system[i, i], system[i, size] = l2, -l2 * fitted[i]
                loss += l2 * fitted[i] * fitted[i] / 2
        for cell in range(len(sums)):
            weight, events, odds = sums[cell, 0], sums[cell, 1], 0.0
            if weight == 0:
                continue
            for i in range(size):
                odds += design[cell, i] * fitted[i]
            small = np.exp(-abs(odds))
            risk = (1.0 if odds > 0 else small) / (1 + small)
            loss += weight * (np.log1p(small) + max(odds, 0.0)) - events * odds
            for i in range(size):
                system[i, size] += (events - weight * risk) * design[cell, i]
                for j in range(i, size):
                    system[i, j] += weight * risk * (1 - risk) * design[cell, i] * design[cell, j]
        promised = longest = 0.0
        for i in range(size):
            promised += system[i, size] * system[i, size] / system[i, i] / 2
            for below in range(i + 1, size):
                for j in range(below, size + 1):
                    system[below, j] -= system[i, below] / system[i, i] * system[i, j]
        if not promised > _CONVERGED:
            break
        for i in range(size - 1, -1, -1):
            for j in range(i + 1, size):
                system[i, size] -= system[i, j] * system[j, size]
            system[i, size] /= system[i, i]
            longest = max(longest, abs(system[i, size]))
        for i in range(size):
            fitted[i] += system[i, size] * min(1.0, _LONGEST_STEP / longest)
    return loss
