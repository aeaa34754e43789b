"""The search for a points score: a beam of sparse logistic models, then whole numbers for them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fsopt.algorithms.compiled.points import best_cuts, fit_cells, split_cells
from fsopt.algorithms.links import logistic
from fsopt.algorithms.points_cuts import binned, round_cuts

_BEAM = 5
"""Models kept at each size, and the items tried on each."""
_L2 = 3.0
"""The penalty on each item's log-odds, which choosing the best of many cuts exaggerates."""
_LEAST_GAIN = 0.1
"""Of log-likelihood. An item that adds less is not worth asking for."""
_MULTIPLIERS_PER_POINT = 4
"""The largest item is tried at every quarter of a point, as the others round differently there."""


@dataclass(frozen=True)
class _Sparse:
    """A logistic model of a few items."""

    items: tuple[tuple[int, int], ...]
    """Each one's column, and its place among that column's cuts."""
    sums: np.ndarray
    """Each cell's weight and events."""
    fitted: np.ndarray
    """The intercept, then each item's log-odds."""
    loss: float


def search_points(
    Z: np.ndarray, risks: np.ndarray, weights: np.ndarray, items: int, max_points: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns, cuts, and the points for reaching each cut, which may be negative but not 0."""
    cuts = round_cuts(Z)
    beam = _Beam(binned(Z, cuts), np.isinf(cuts), weights, weights * risks).search(items)
    if not beam[0].items:
        return np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp)
    rounded = ((*_whole_points(model, max_points), model) for model in beam)
    _, points, model = min(rounded, key=lambda found: found[0])
    columns, places = np.array(model.items)[points != 0].T
    return columns, cuts[columns, places], points[points != 0] // np.gcd.reduce(points)


def odds_of_totals(
    totals: np.ndarray, points: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The log-odds at a total of 0, and what each point adds to them."""
    sums = np.column_stack([np.bincount(totals, weights), np.bincount(totals, weights * y)])
    design, fitted = np.vander(np.arange(len(sums), dtype=float), 2, True), np.zeros(2)
    fit_cells(design, sums, _L2 * max(points @ points, 1), fitted)
    return fitted[0], fitted[1]


@cache
def _design(items: int) -> np.ndarray:
    """Cells by a 1 and the cell's bits."""
    return ((2 * np.arange(1 << items)[:, None] + 1) >> np.arange(items + 1) & 1).astype(float)


@dataclass(frozen=True)
class _Beam:
    bins: np.ndarray
    absent: np.ndarray
    """Columns by places: True where there is no cut."""
    weights: np.ndarray
    events: np.ndarray

    def search(self, items: int) -> list[_Sparse]:
        """The best models of the largest size that still gains, best first."""
        sums, fitted = np.array([[self.weights.sum(), self.events.sum()]]), np.zeros(1)
        beam = [_Sparse((), sums, fitted, fit_cells(_design(0), sums, _L2, fitted))]
        for _ in range(items):
            tried: set[frozenset[tuple[int, int]]] = set()
            grown = [child for parent in beam for child in self._children(parent, tried)]
            grown = [child for child in grown if child.loss < beam[0].loss - _LEAST_GAIN]
            if not grown:
                break
            beam = sorted(grown, key=lambda model: model.loss)[:_BEAM]
        return beam

    def _children(self, parent: _Sparse, tried: set[frozenset[tuple[int, int]]]) -> list[_Sparse]:
        size, barred = len(parent.items), self.absent.copy()
        cells = np.zeros(len(self.weights), np.intp)
        for bit, (column, place) in enumerate(parent.items):
            cells += (self.bins[column] > place).astype(np.intp) << bit
            barred[column, place] = True
        risks = logistic(_design(size) @ parent.fitted)[cells]
        expected = self.weights * risks
        residual, curvature = self.events - expected, expected * (1 - risks)
        gains, places = best_cuts(self.bins, residual, curvature, barred, _L2)
        children, filled = [], np.count_nonzero(parent.sums[:, 0])
        for column in np.argsort(-gains, kind="stable")[:_BEAM].tolist():
            place = int(places[column])
            items = (*parent.items, (column, place))
            if not gains[column] or frozenset(items) in tried:
                continue
            tried.add(frozenset(items))
            sums = split_cells(cells, size, self.bins[column], place, self.weights, self.events)
            # A copy of an item splits no cell, and would gain only by halving its penalty.
            if np.count_nonzero(sums[:, 0]) > filled:
                fitted = np.append(parent.fitted, 0.0)
                loss = fit_cells(_design(size + 1), sums, _L2, fitted)
                children.append(_Sparse(items, sums, fitted, loss))
        return children


def _whole_points(model: _Sparse, max_points: int) -> tuple[float, np.ndarray]:
    """The loss and points of the best multiplier, after rounding and steps of one point."""
    odds, bits = model.fitted[1:], _design(len(model.items))[:, 1:]
    design = np.ones((len(bits), 2))

    @cache
    def loss(points: tuple[int, ...]) -> float:
        vector = np.array(points)
        design[:, 1], squares = bits @ vector, vector @ vector
        start = np.array([model.fitted[0], vector @ odds / squares])
        return fit_cells(design, model.sums, _L2 * squares, start)

    largest = np.arange(1, max_points + 0.5, 1 / _MULTIPLIERS_PER_POINT)
    scaled = np.outer(largest, odds / np.abs(odds).max())
    best = min(map(tuple, scaled.round().astype(int).tolist()), key=loss)
    while True:
        near = [
            (*best[:at], points + step, *best[at + 1 :])
            for at, points in enumerate(best)
            for step in (-1, 1)
            if abs(points + step) <= max_points
        ]
        if (better := min([best, *filter(any, near)], key=loss)) == best:
            return loss(best), np.array(best)
        best = better
