"""The follow-up time that goes with an event, or the event that goes with a time."""

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import spaced
from fsopt.datasets.cells.numbers import as_numbers
from fsopt.datasets.cells.values import code
from fsopt.datasets.roles.hindsight import follow_up_times, is_named_as_event, may_be_time

_MOST_STATUSES = 3
"""Censored, the event and one competing event, about which the user is then asked."""
_STAY = {"los", "stay", "hospital", "hospitalization", "hospitalisation"}
"""A stay ends with discharge, which is no censoring."""
_NOT_OUTCOMES = {"smoking", "marital", "er", "pr", "her2", "performance", "menopausal", "mutation"}
"""Other things that have a status."""


def _is_event(grid: Grid, column: int) -> bool:
    name = grid.names[column]
    if column not in grid.words and not is_named_as_event(name):
        return False
    levels = code(grid.labels(column))[1]
    if not 2 <= len(levels) <= _MOST_STATUSES or _NOT_OUTCOMES & set(spaced(name).split()):
        return False
    return any(map(is_named_as_event, (name, *levels)))


def _is_time(grid: Grid, column: int) -> bool:
    name = grid.names[column]
    if not may_be_time(name) or _STAY & set(spaced(name).split()):
        return False
    numbers = as_numbers(grid, column)
    no_classes = np.zeros(len(grid.values))
    return bool(numbers and follow_up_times(numbers[0][:, None], [name], no_classes, ["event"]))


def survival_columns(grid: Grid, target: int) -> tuple[str, str] | None:
    """The event and its time, if `target` is one of them."""
    # Among genes, T and OS are no times.
    has_genes = grid.places.turned and len(grid.annotations) > 1
    columns = [
        column
        for column, name in enumerate(grid.names)
        if column != target and (not has_genes or name in grid.annotations)
    ]
    words = set(spaced(grid.names[target]).split())

    def closest(found: list[int]) -> str:
        """OS_STATUS goes with OS_MONTHS, and not with DFS_MONTHS."""
        names = [grid.names[column] for column in found]
        return max(names, key=lambda name: len(words & set(spaced(name).split())))

    if _is_event(grid, target) and (times := [j for j in columns if _is_time(grid, j)]):
        return grid.names[target], closest(times)
    if _is_time(grid, target) and (events := [j for j in columns if _is_event(grid, j)]):
        return closest(events), grid.names[target]
    return None
