"""The control: a method that cannot beat this has learnt nothing from its evaluations."""

import numpy as np

from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.problem import Problem


class RandomSearch(Optimizer):
    """Uniform random search."""

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        while True:
            problem.start(population)
