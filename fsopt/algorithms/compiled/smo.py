"""Out-of-fold decisions of a Gaussian-kernel SVM, for a population of subsets.

Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin 2005), to
LIBSVM's tolerance. One kernel matrix serves every fold and pair of classes: a row outside the
problem gets the bounds [0, 0], and its gradient then yields its decision for nothing.
"""

import numpy as np

from fsopt.algorithms.compiled.kernels import (
    as_strips,
    chosen_columns,
    gaussian_from_gram,
    mirror,
    negative_gram,
    square_matrix,
)
from fsopt.algorithms.compiled.simd import compiled, helper

_TOLERANCE = 1e-3
_MOST_STEPS = 10_000_000  # LIBSVM's


class SvmFolds:
    """`edges` bounds the folds, as for any Scorer. `costs` is C for each class."""

    def __init__(self, Z: np.ndarray, y: np.ndarray, costs: np.ndarray, edges: np.ndarray) -> None:
        self._shape = len(y), len(costs)
        self._arguments = (
            as_strips(Z),
            np.array(y, dtype=np.intp),
            np.array(costs, dtype=float),
            np.array(edges, dtype=np.intp),
            *square_matrix(len(y)),
        )

    def __call__(self, masks: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Subsets by rows by classes: the pairs that each class won, and its summed decisions."""
        votes, confidence = np.zeros((2, len(masks), *self._shape))
        _decide(masks, width, votes, confidence, *self._arguments)
        return votes, confidence


@compiled
def _decide(
    masks: np.ndarray,
    width: np.ndarray,
    votes: np.ndarray,
    confidence: np.ndarray,
    strips: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    edges: np.ndarray,
    kernel: np.ndarray,
    stride: int,
) -> None:
    rows, depth = len(y), masks.shape[1]
    room, halves = np.empty(depth + 1, np.intp), np.zeros(stride)
    slack, rise, fall = np.zeros(rows), np.zeros(rows), np.zeros(rows)
    members = np.empty(rows, np.uintp)
    for subset in range(len(masks)):
        negative_gram(strips, depth, chosen_columns(masks[subset], room), rows, kernel, stride)
        gaussian_from_gram(kernel, stride, rows, width[subset], halves)
        mirror(kernel, stride, rows)
        for fold in range(len(edges) - 1):
            for first in range(len(costs)):
                for second in range(first + 1, len(costs)):
                    count = 0
                    for row in range(rows):
                        trains = row < edges[fold] or row >= edges[fold + 1]
                        side = trains * (int(y[row] == second) - int(y[row] == first))
                        slack[row] = side
                        rise[row] = costs[second] if side > 0 else 0.0
                        fall[row] = costs[first] if side < 0 else 0.0
                        members[count] = row
                        count += side != 0
                    bias = _solve(kernel, stride, members[:count], slack, rise, fall)
                    for row in range(edges[fold], edges[fold + 1]):
                        decision = bias - slack[row]
                        votes[subset, row, second if decision > 0 else first] += 1
                        confidence[subset, row, second] += decision
                        confidence[subset, row, first] -= decision


@helper
def _solve(
    kernel: np.ndarray,
    stride: int,
    members: np.ndarray,
    slack: np.ndarray,
    rise: np.ndarray,
    fall: np.ndarray,
) -> float:
    """Return the bias, and leave each row's label less its kernel sum in `slack`.

    `rise` and `fall` are how far each signed coefficient may still move up and down.
    """
    highest = lowest = 0.0
    for _ in range(_MOST_STEPS):
        highest, lowest, up, down = -np.inf, np.inf, 0, 0
        for row in members:
            value = slack[row] if rise[row] > 0 else -np.inf
            if value >= highest:
                highest, up = value, int(np.intp(row))
        up_row, best = kernel[up * stride :], 0.0
        for row in members:
            value = slack[row] if fall[row] > 0 else np.inf
            lowest = min(lowest, value)
            gap = max(highest - value, 0.0)
            gain = gap * gap / max(2 - 2 * up_row[row], 1e-12)
            if gain > best:
                best, down = gain, int(np.intp(row))
        if not highest - lowest >= _TOLERANCE:
            break
        step = (highest - slack[down]) / max(2 - 2 * up_row[down], 1e-12)
        step = min(step, rise[up], fall[down])
        rise[up] -= step
        fall[up] += step
        fall[down] -= step
        rise[down] += step
        down_row = kernel[down * stride :]
        for index in range(len(slack)):
            slack[index] -= step * (up_row[index] - down_row[index])
    if highest == -np.inf or lowest == np.inf:  # The fold holds every row of one class, or both.
        return 1.0 * (highest > -np.inf) - 1.0 * (lowest < np.inf)
    total, free = 0.0, 0
    for row in members:
        if rise[row] > 0 and fall[row] > 0:
            total += slack[row]
            free += 1
    return total / free if free else (highest + lowest) / 2
