"""Trojovsky & Dehghani 2022, Sensors 22:855.

As in the authors' code, the prey is a random member, where the paper draws a random point.
"""

import numpy as np
from pydantic import Field

from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.optimizers.operators import keep_better
from fsopt.algorithms.problem import Problem


class POA(Optimizer):
    """Pelican optimization algorithm."""

    radius: float = Field(0.2, gt=0)
    """The local step at the start, as a share of each coordinate's value."""

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        x, f = problem.start(population)
        while True:
            prey = int(rng.random() * population)
            u, coin = rng.random((2, population, 1))
            towards = x[prey] - (1 + (coin < 0.5)) * x
            step = np.where((f[prey] < f)[:, None], towards, x - x[prey])
            keep_better(x, f, *problem.evaluate(x + u * step, x))

            reach = self.radius * (1 - problem.progress)
            keep_better(x, f, *problem.evaluate(x + reach * (2 * rng.random(x.shape) - 1) * x, x))
