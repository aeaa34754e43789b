"""Your own optimizer. In a spec: `optimizer: {name: "jaya.py:Jaya", repulsion: 0.5}`."""

import numpy as np
from pydantic import Field

from fsopt import Optimizer, check_optimizer
from fsopt.algorithms.optimizers.operators import keep_better
from fsopt.algorithms.problem import Problem


class Jaya(Optimizer):
    """Move towards the best point and away from the worst (after Rao 2016)."""

    min_population = 2

    repulsion: float = Field(1.0, ge=0)

    def search(self, problem: Problem, population: int, rng: np.random.Generator) -> None:
        x, f = problem.start(population)
        while True:  # the problem ends the run when its budget is spent
            towards, away = rng.random((2, *x.shape))
            worst = x[f.argmax()]
            moved = x + towards * (problem.best - x) - self.repulsion * away * (worst - x)
            y, fy = problem.evaluate(moved, x)  # clipped to the box, or turned into bits
            keep_better(x, f, y, fy)


if __name__ == "__main__":
    check_optimizer(Jaya())
    print("Jaya keeps the contract.")
