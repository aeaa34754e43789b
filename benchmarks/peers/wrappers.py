"""Runs in a peer's environment: `python wrappers.py PEER LEARNER TABLE.npz`.

One binary PSO search of 1,000 evaluations. Prints its seconds, evaluations, mask and fitness.
"""

import json
import sys
import time

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

POPULATION, BUDGET = 20, 1000


class PlainKelm:
    def fit(self, X, y):
        self.rows = X
        self.weights = np.linalg.solve(self.kernel(X) + np.eye(len(X)) / 2, 2.0 * y - 1)
        return self

    def kernel(self, X):
        squares = (X**2).sum(axis=1)[:, None] + (self.rows**2).sum(axis=1) - 2 * X @ self.rows.T
        return np.exp(-squares / 4)

    def predict(self, X):
        return (self.kernel(X) @ self.weights > 0).astype(int)


class Fitness:
    def __init__(self, learner, X, y, fold):
        self.learner, self.X, self.y, self.fold = learner, X, y, fold
        self.tests = [fold == number for number in range(fold.max() + 1)]
        self.seen = []

    def __call__(self, mask):
        X, y = self.X[:, mask], self.y
        if not mask.any():
            scores = [0]
        elif self.learner == "knn":
            scores = cross_val_score(KNeighborsClassifier(), X, y, cv=PredefinedSplit(self.fold))
        else:
            scores = [
                np.mean(PlainKelm().fit(X[~t], y[~t]).predict(X[t]) == y[t]) for t in self.tests
            ]
        self.seen.append((0.99 * (1 - np.mean(scores)) + 0.01 * mask.mean(), mask.tolist()))
        return self.seen[-1][0]


def niapy_search(fitness):
    from niapy.algorithms.basic import ParticleSwarmOptimization
    from niapy.problems import Problem
    from niapy.task import Task

    class Selection(Problem):
        def _evaluate(self, x):
            return fitness(x > 0.5)

    task = Task(Selection(fitness.X.shape[1], 0, 1), max_evals=BUDGET)
    return lambda: ParticleSwarmOptimization(population_size=POPULATION, seed=0).run(task)


def mealpy_search(fitness):
    from mealpy import PSO, FloatVar

    box = FloatVar(lb=[0] * fitness.X.shape[1], ub=[1] * fitness.X.shape[1])
    problem = {"obj_func": lambda x: fitness(x > 0.5), "bounds": box, "log_to": None}
    return lambda: PSO.OriginalPSO(BUDGET // POPULATION - 1, POPULATION).solve(problem, seed=0)


def mafese_search(fitness, own_holdout=False):
    from mafese import MhaSelector
    from mafese.utils.mealpy_util import FeatureSelectionProblem

    class FiveFolds(FeatureSelectionProblem):
        def obj_func(self, solution):
            value = fitness(self.decode_solution(solution)["my_var"] > 0)
            return [-value, -value, 0]  # It maximises accuracy.

    selector = MhaSelector(
        estimator="knn" if fitness.learner == "knn" else PlainKelm(),
        optimizer="OriginalPSO",
        optimizer_paras={"epoch": BUDGET // POPULATION - 1, "pop_size": POPULATION},
        seed=0,
        verbose=False,
    )
    return lambda: selector.fit(fitness.X, fitness.y, fs_problem=None if own_holdout else FiveFolds)


SEARCHES = {
    "niapy": niapy_search,
    "mealpy": mealpy_search,
    "mafese": mafese_search,
    "mafese, one holdout": lambda fitness: mafese_search(fitness, own_holdout=True),
}


def main():
    peer, learner, table = sys.argv[1:]
    fitness = Fitness(learner, **np.load(table))
    search = SEARCHES[peer](fitness)
    start = time.perf_counter()
    search()
    seconds = time.perf_counter() - start
    best = min(fitness.seen, default=None)
    print(
        json.dumps({"seconds": seconds, "evaluations": len(fitness.seen) or BUDGET, "best": best})
    )


if __name__ == "__main__":
    main()
