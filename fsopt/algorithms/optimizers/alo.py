"""Mirjalili 2015, Adv Eng Softw 83:80.

The source draws 2ND whole random walks in every iteration to read one step of each, which takes
time quadratic in the budget. Here they are sampled from a stock drawn once per run. The roulette
uses current fitness, and ranks if any fitness is 0 or less.
"""

import numpy as np

from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.optimizers.operators import fittest, pick, roulette, signs
from fsopt.algorithms.problem import Problem

_WALKS, _MOST_STEPS = 1024, 1000


def random_walks(steps: int, rng: np.random.Generator) -> np.ndarray:
    """(steps + 1) x walks: walks of +-1 from 0, each scaled to span [0, 1]."""
    walks = np.zeros((steps + 1, _WALKS), dtype=np.int16)
    walks[1:] = 2 * rng.integers(2, size=(steps, _WALKS), dtype=bool) - np.int16(1)
    walks = walks.cumsum(axis=0, dtype=np.int16)
    walks -= walks.min(axis=0)
    return walks / walks.max(axis=0)


def shrinkage(s: float) -> float:
    """The paper's I, by which the traps narrow."""
    stage = sum(s > start for start in (0.1, 0.5, 0.75, 0.9, 0.95))
    return 1 + 10 ** (stage + 1) * s if stage else 1


class ALO(Optimizer):
    """Ant lion optimizer."""

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        ants, f = problem.start(population)
        lions = fittest(population, (ants, f))
        steps = min(_MOST_STEPS, problem.budget // population + 1)
        walks = random_walks(steps, rng)
        while True:
            s = problem.progress
            share = walks[round(s * steps)].take(pick(_WALKS, (2, *ants.shape), rng))
            low, high = signs((2, 2, population, 1), rng) / shrinkage(s)
            low = low * problem.lower
            offsets = low + share * (high * problem.upper - low)
            traps = lions[0].take(roulette(lions[1], population, rng), axis=0)
            ants, f = problem.evaluate((traps + problem.best + offsets[0] + offsets[1]) / 2, ants)
            lions = fittest(population, lions, (ants, f))
