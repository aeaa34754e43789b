"""Test functions: one job is one optimizer's run on one function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fsopt.algorithms.functions import Benchmark, UserFunction, expand, load_function
from fsopt.algorithms.optimizers.base import Optimizer
from fsopt.algorithms.pipeline import Method
from fsopt.algorithms.plugins import Plugin, is_import_path
from fsopt.algorithms.seeds import stable_seed
from fsopt.errors import InputError
from fsopt.results.record import Record


@dataclass(frozen=True)
class FunctionSource:
    name: str
    dimension: int
    plugin: Plugin | None = None

    def benchmark(self) -> Benchmark:
        if self.plugin is None:
            return load_function(self.name, self.dimension)
        found = self.plugin.load()
        if not isinstance(found, UserFunction):
            raise InputError(
                f"{self.name} is not a test function. Decorate a function of a population with "
                "@fsopt.objective(lower=..., upper=...)."
            )
        return found.benchmark(self.name, self.dimension)

    def split(self, kind: str, seed: int, fold: int) -> Callable[[Method], Record]:
        return partial(self._run, seed)

    def _run(self, seed: int, method: Method) -> Record:
        optimizer, search = method.optimizer, method.search
        assert isinstance(optimizer.value, Optimizer)
        rng = np.random.default_rng(stable_seed(self.name, optimizer.name, seed))
        problem = self.benchmark().problem(search.evaluations, rng)
        outcome = optimizer.value.minimise(problem, search.population, rng)
        if outcome.fitness == np.inf:
            raise ArithmeticError(f"{self.name} never returned a finite value")
        return Record(
            fitness=outcome.fitness,
            evaluations=outcome.evaluations,
            curve_at=outcome.curve_at,
            curve=outcome.curve,
        )


def function_sources(names: tuple[str, ...], dimension: int, folder: Path) -> list[FunctionSource]:
    sources = []
    for name in names:
        if is_import_path(name):
            sources.append(FunctionSource(name, dimension, Plugin.find(name, folder)))
        else:
            sources += [FunctionSource(one, dimension) for one in expand(name.strip().lower())]
    return list(dict.fromkeys(sources))
