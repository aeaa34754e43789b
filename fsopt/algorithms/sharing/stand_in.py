"""A Gaussian kernel on random centres, fitted to answer as another model does.

The centres are draws from a normal distribution, so they depend on the rows through little more
than a mean and the leading principal components. Centres that are optimised need fewer numbers,
but they drift towards single rows.
"""

from collections.abc import Callable

import numpy as np

from fsopt.algorithms.blocks import by_rows
from fsopt.algorithms.gaussian import gaussian_kernel, kernel_width, squared_distances
from fsopt.algorithms.learners.steps import Kernel
from fsopt.algorithms.linear_algebra import penalised_solution
from fsopt.algorithms.sharing.probes import around
from fsopt.algorithms.sharing.rounding import FEWEST

_SIZES = (32, 128, 512, 1024)
_PROBES_PER_CENTRE, _CHECKS = 6, 500
_CLOSE = 0.004
"""Of the outputs' SD. The smallest stand-in that is this close is kept: more would tell more."""
_WORTHWHILE = 0.9
"""A larger stand-in must cut the error to this share."""
_SPREADS = (0.4, 1.0)
"""Of the centres, against the rows'. Near the mean suits a smooth model, and far a bumpy one."""
_NARROWINGS = (0.5, 0.2)
"""For a model that has no width of its own: shares of the rows' total variance."""
_RIDGE = 1e-9
"""Of the centres' mean scatter. The answers hold no noise, so it only keeps the system solvable."""
_CLEARANCE = 1 / 3
"""No centre is nearer to a row than this share of the way to that row's nearest neighbour."""
_MOST_ROWS_FOR_AXES = 2000
_MOST_CELLS = 2e7
"""Of the probes, so that a panel of thousands of genes stays within memory."""


def stand_in(
    answers: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    like: Kernel | None,
    rng: np.random.Generator,
) -> Kernel:
    """`rows` are those that the model holds, and `like` the model itself if it is a kernel."""
    count = int(min(_SIZES[-1] * _PROBES_PER_CENTRE, _MOST_CELLS / rows.shape[1]))
    probes = around(rows, count + _CHECKS, rng)
    targets = answers(probes).astype(float)
    (checks, probes), (wanted, targets) = np.split(probes, [_CHECKS]), np.split(targets, [_CHECKS])
    axes, clearances = _axes(rows, like, rng), _clearances(rows)
    widths = [like.width] if like else [kernel_width(None, rows) * part for part in _NARROWINGS]

    def error(kernel: Kernel) -> float:
        return float(np.abs(kernel.outputs(checks) - wanted).mean())

    best = Kernel(rows[:0], targets[:0], widths[0], targets.mean(axis=0))
    for size in _SIZES:
        if error(best) <= _CLOSE * wanted.std(axis=0).mean():
            break
        used, found = slice(max(size, _SIZES[1]) * _PROBES_PER_CENTRE), []
        for spread in _SPREADS:
            drawn = rows.mean(axis=0) + spread * rng.standard_normal((2 * size, len(axes))) @ axes
            if len(centres := drawn[_is_clear(drawn, rows, clearances)][:size]):
                found += [_fitted(centres, one, probes[used], targets[used]) for one in widths]
        if found and error(larger := min(found, key=error)) < _WORTHWHILE * error(best):
            best = larger
    return best


def _axes(rows: np.ndarray, like: Kernel | None, rng: np.random.Generator) -> np.ndarray:
    """Directions, scaled by the rows' SD along them: one for every few rows, at most.

    With them all, the centres of a wide table would span its rows, and show who was in it.
    """
    deviations = rng.permutation(rows - rows.mean(axis=0))[:_MOST_ROWS_FOR_AXES]
    _, sizes, axes = np.linalg.svd(deviations, full_matrices=False)
    kept = min(max(len(rows) // FEWEST, 1), len(sizes))
    sizes, axes = sizes[:kept] / np.sqrt(len(deviations)), axes[:kept]
    if not like or kept == rows.shape[1]:
        return axes * sizes[:, None]
    # The model's slope at the mean, which is what a linear model would hold.
    pull = gaussian_kernel(rows, rows.mean(axis=0, keepdims=True), like.width)
    slopes = (like.coefficients * pull).T @ (rows - rows.mean(axis=0))
    slopes -= slopes @ axes.T @ axes
    lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
    return np.vstack([axes * sizes[:, None], slopes * sizes[-1] / np.where(lengths, lengths, 1)])


def _clearances(rows: np.ndarray) -> np.ndarray:
    """The squared distance that each row keeps centres at."""
    distinct, place = np.unique(rows, axis=0, return_inverse=True)
    if len(distinct) == 1:
        return np.zeros(len(rows))

    def to_neighbour(some: np.ndarray) -> np.ndarray:
        return np.partition(squared_distances(some, distinct), 1)[:, 1].copy()  # Frees the rest.

    return by_rows(to_neighbour, distinct)[place] * _CLEARANCE**2


def _is_clear(centres: np.ndarray, rows: np.ndarray, clearances: np.ndarray) -> np.ndarray:
    return by_rows(lambda some: (squared_distances(some, rows) - clearances).min(1), centres) > 0


def _fitted(centres: np.ndarray, width: float, probes: np.ndarray, targets: np.ndarray) -> Kernel:
    design = gaussian_kernel(probes, centres, width)
    usual, mean = design.mean(axis=0), targets.mean(axis=0)
    design -= usual
    scatter = design.T @ design
    penalty = _RIDGE * scatter.diagonal().mean() or 1
    coefficients = penalised_solution(scatter, penalty, design.T @ (targets - mean))
    return Kernel(centres, coefficients, width, mean - usual @ coefficients)
