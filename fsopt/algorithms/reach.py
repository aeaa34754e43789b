"""Where a fitted model has no answer for a row."""

import math

import numpy as np

from fsopt.algorithms.learners.model import Model
from fsopt.algorithms.learners.steps import Kernel
from fsopt.outliers import WILD_GAP, is_far_outside

_UNIT_FACTOR = WILD_GAP + 1
"""How many times too large a value can be before it is far outside. Too small mirrors that."""
_FEATURES_PER_FAR_VALUE = 100
"""Among thousands of genes a few always stray, and no one of them decides the answer."""
_FADED = 0.01
"""The share of its usual pull that the nearest training row must keep."""
_LONELY = 0.95
"""The quantile of training rows whose distance to a neighbour counts as usual."""
_ROWS_AT_ONCE = 512
_ROUNDING = 1e-12


def far_values(X: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """True for each value so far from the training range that its row gets no answer."""
    # A unit that makes a positive quantity too small leaves it near the range, but by a large
    # factor: creatinine of 1.1 mg/dL, among values of 50 to 140 µmol/L.
    with np.errstate(all="ignore"):
        least = np.where((low > 0) & (high > low), low / np.maximum(high / low, _UNIT_FACTOR), 0)
    far = is_far_outside(X, low, high) | ((X > 0) & (least > X))
    return far & (far.sum(axis=1, keepdims=True) > (X.shape[1] - 1) // _FEATURES_PER_FAR_VALUE)


def is_tie(merits: np.ndarray, bounded: bool = False) -> np.ndarray:
    """Whether a row's two best are equal. One column is a margin; `bounded` ones sum votes."""
    if merits.shape[1] == 1:
        merits = np.hstack([-merits, merits])
    second, best = np.sort(merits, axis=1)[:, -2:].T
    return best - second <= (_ROUNDING if bounded else 0)


class KernelReach:
    """How far from its rows a Gaussian kernel's output is more than its offset."""

    def __init__(self, kernel: Kernel) -> None:
        self._centre, self._width = kernel.rows.mean(axis=0), kernel.width
        self._rows = kernel.rows - self._centre
        self._norms = np.einsum("ij,ij->i", self._rows, self._rows)

    def measured(self, Z: np.ndarray, groups: np.ndarray | None) -> float:
        """The squared distance that it reaches, from the training rows.

        A narrow kernel in many columns gives tiny outputs that still rank well, so the reach starts
        from the usual distance between one subject and the next.
        """
        some = slice(None, None, math.ceil(len(Z) / _ROWS_AT_ONCE))
        subject = np.arange(len(Z)) if groups is None else groups
        place = {row.tobytes(): at for at, row in enumerate(Z - self._centre)}
        owners = subject[[place[row.tobytes()] for row in self._rows]]
        apart = np.where(subject[some, None] == owners, np.inf, self.squared_distances(Z[some]))
        usual = np.quantile(apart.min(axis=1), _LONELY, method="lower")
        return usual - self._width * math.log(_FADED)

    def beyond(self, Z: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows out of reach, and the column in which each is furthest from its neighbour."""
        blocks = np.array_split(Z, len(Z) // _ROWS_AT_ONCE + 1)
        nearest = np.concatenate([self.squared_distances(rows).argmin(axis=1) for rows in blocks])
        gaps = (Z - self._centre - self._rows[nearest]) ** 2
        rows = np.flatnonzero(gaps.sum(axis=1) > reach)
        return rows, gaps[rows].argmax(axis=1)

    def squared_distances(self, Z: np.ndarray) -> np.ndarray:
        Z = Z - self._centre
        return np.einsum("ij,ij->i", Z, Z)[:, None] - 2 * Z @ self._rows.T + self._norms


def reach_of_centres(kernel: Kernel, Z: np.ndarray) -> np.ndarray:
    """The same for a kernel whose centres are no rows, from rows that are typical of them."""
    usual = np.quantile(KernelReach(kernel).squared_distances(Z).min(axis=1), _LONELY)
    return np.array(usual - kernel.width * math.log(_FADED))


def kernel_reach(model: Model) -> KernelReach | None:
    first = model.steps[0]
    return KernelReach(first) if isinstance(first, Kernel) and len(first.rows) else None
