"""Mirjalili 2015, Knowl-Based Syst 89:228.

As in the author's code, a moth measures the distance to its own flame even when it circles the
last one. Unlike it, moths become flames at once and not an iteration late.
"""

import numpy as np

from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.optimizers.operators import fittest
from fsopt.algorithms.problem import Problem


def moth_move(x: np.ndarray, flames: np.ndarray, s: float, rng: np.random.Generator) -> np.ndarray:
    n = len(x)
    burning = int(n - s * (n - 1) + 0.5)
    turn = 1 - (2 + s) * rng.random(x.shape)
    circled = flames.take(np.minimum(np.arange(n), burning - 1), axis=0)
    return circled + np.abs(flames - x) * np.exp(turn) * np.cos(2 * np.pi * turn)


class MFO(Optimizer):
    """Moth-flame optimization."""

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        moths = problem.start(population)
        flames = fittest(population, moths)
        while True:
            x = moths[0]
            moths = problem.evaluate(moth_move(x, flames[0], problem.progress, rng), x)
            flames = fittest(population, flames, moths)
