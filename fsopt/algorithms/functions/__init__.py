"""Test functions by name."""

from functools import lru_cache

from fsopt.algorithms.functions.benchmark import Benchmark, UserFunction, objective
from fsopt.algorithms.functions.cec import cec
from fsopt.algorithms.functions.classic import classic, shifted
from fsopt.errors import InputError, choices

__all__ = ["SUITES", "Benchmark", "UserFunction", "expand", "load_function", "objective"]

SUITES = {
    suite: [f"{suite}_f{number}" for number in range(1, size + 1)]
    for suite, size in {"classic": 23, "shifted": 13, "cec2014": 30, "cec2017": 30}.items()
}
_NAMES = [name for names in SUITES.values() for name in names]


def expand(name: str) -> list[str]:
    """The functions that a suite's or a function's name stands for."""
    if name not in SUITES and name not in _NAMES:
        raise InputError(f"Unknown function {name!r}. {choices(name, [*SUITES, *_NAMES])}")
    return list(SUITES.get(name, [name]))


@lru_cache(maxsize=256)
def load_function(name: str, dimension: int) -> Benchmark:
    """Classic functions 14 to 23 have a dimension of their own, and ignore this one."""
    if name not in _NAMES:
        raise InputError(f"Unknown function {name!r}. {choices(name, _NAMES)}")
    suite, _, number = name.partition("_f")
    if suite.startswith("cec"):
        return cec(name, int(number), dimension, year=int(suite.removeprefix("cec")))
    return (classic if suite == "classic" else shifted)(name, int(number), dimension)
