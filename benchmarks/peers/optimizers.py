"""Runs in a peer's environment: `python optimizers.py PEER NAME DIMENSION POPULATION BUDGET`.

Prints the seconds per evaluation on the sphere, at its quickest over a few runs.
"""

import sys
import time
from contextlib import suppress
from operator import attrgetter


class BudgetSpent(Exception):
    pass


def time_mealpy(name, dimension, population, budget):
    import mealpy

    calls = 0

    def sphere(x):
        nonlocal calls
        calls += 1
        if calls == budget:  # mealpy's own limit is checked only between iterations
            raise BudgetSpent
        return x @ x

    bounds = mealpy.FloatVar(lb=[-100.0] * dimension, ub=[100.0] * dimension)
    optimizer = attrgetter(name)(mealpy)(epoch=budget // population, pop_size=population)
    start = time.perf_counter()
    with suppress(BudgetSpent):
        optimizer.solve({"obj_func": sphere, "bounds": bounds, "log_to": None}, seed=0)
    return (time.perf_counter() - start) / calls


def time_pygmo(name, dimension, population, budget):
    import pygmo

    class Sphere:
        def fitness(self, x):
            return [x @ x]

        def get_bounds(self):
            return [-100.0] * dimension, [100.0] * dimension

    no_early_stop = {"ftol": 0, "xtol": 0} if name == "de" else {}
    method = getattr(pygmo, name)(gen=budget // population - 1, seed=0, **no_early_stop)
    start = time.perf_counter()
    swarm = pygmo.algorithm(method).evolve(pygmo.population(Sphere(), population, seed=0))
    return (time.perf_counter() - start) / swarm.problem.get_fevals()


def main():
    peer, name, *sizes = sys.argv[1:]
    timer = {"mealpy": time_mealpy, "pygmo": time_pygmo}[peer]
    times, start = [], time.perf_counter()
    while len(times) < 5 and time.perf_counter() - start < 1:
        times.append(timer(name, *map(int, sizes)))
    print(min(times))


if __name__ == "__main__":
    main()
