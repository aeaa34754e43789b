"""Mirjalili & Lewis 2016, Adv Eng Softw 95:51.

Follows the authors' code, which gives the published numbers, where the paper differs: A and C
are one number per whale, l reaches down to -2, and exploring picks a partner per coordinate.
"""

import numpy as np

from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.problem import Problem


def whale_move(x: np.ndarray, best: np.ndarray, s: float, rng: np.random.Generator) -> np.ndarray:
    """Encircling and the spiral are both `target + gain * |pull * target - x|`."""
    n, d = x.shape
    a, c, turn, choice = rng.random((4, n))
    A = (4 * (1 - s)) * (a - 0.5)
    turn = 1 - (2 + s) * turn
    encircles = choice < 0.5
    gain = np.where(encircles, -A, np.exp(turn) * np.cos(2 * np.pi * turn))
    pull = np.where(encircles, 2 * c, 1.0)

    target = best
    if s < 0.5:  # |A| < 1 from then on
        explorers = (encircles & (np.abs(A) >= 1)).nonzero()[0]
        partners = (rng.random((len(explorers), d)) * n).astype(np.intp)
        target = best[None].repeat(n, axis=0)
        target[explorers] = x[partners, np.arange(d)]
    return target + gain[:, None] * np.abs(pull[:, None] * target - x)


class WOA(Optimizer):
    """Whale optimization algorithm."""

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        x, _ = problem.start(population)
        while True:
            x, _ = problem.evaluate(whale_move(x, problem.best, problem.progress, rng), x)
