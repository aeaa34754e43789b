"""Trees without the leaves of a few subjects, and without thresholds between two subjects."""

from dataclasses import dataclass, replace

import numpy as np

from fsopt.algorithms.learners.steps import Trees
from fsopt.algorithms.sharing.rounding import fine_step, on_grid

_PAST = 0.51
"""A value moved by this share of a step does not round back to where it was."""


@dataclass(frozen=True)
class _Node:
    rows: float
    place: int
    """In the original."""
    value: np.ndarray
    sides: tuple["_Node", ...] = ()


def pruned(
    trees: Trees, sizes: np.ndarray, fewest: float, probes: np.ndarray, imputed: np.ndarray | None
) -> Trees:
    """`sizes` holds the rows that end in each node. `probes` give the columns' spreads.

    `imputed` is the row of imputed values, before and after they were rounded.
    """
    # A child comes after its parent, so backwards each fork finds its sides done.
    done: dict[int, _Node] = {}
    for place, (left, right) in reversed(list(enumerate(trees.children.tolist()))):
        if left == place:
            done[place] = _Node(float(sizes[place]), place, trees.values[place])
        else:
            done[place] = _joined(place, done.pop(left), done.pop(right), fewest)
    nodes = [done[root] for root in trees.roots.tolist()]
    children, depths = [], [0] * len(nodes)
    for place, node in enumerate(nodes):  # It grows as it is walked.
        children.append([len(nodes), len(nodes) + 1] if node.sides else [place, place])
        nodes += node.sides
        depths += [depths[place] + 1] * len(node.sides)
    places, forks = [node.place for node in nodes], np.array([bool(node.sides) for node in nodes])
    features, values = trees.features[places] * forks, np.array([node.value for node in nodes])
    low, high = np.quantile(probes, [0.25, 0.75], axis=0)
    steps = fine_step(high - low, np.ptp(probes, axis=0))[features]
    exact = trees.thresholds[places]
    thresholds = _off_grid(exact, steps)
    if imputed is not None:  # Many rows have that value, so it must stay on its side.
        fills = imputed[:, features]
        below = _off_grid(fills.min(axis=0) - _PAST * steps, steps)
        above = _off_grid(fills.max(axis=0) + _PAST * steps, steps)
        thresholds = np.where(
            fills[0] > exact, np.minimum(thresholds, below), np.maximum(thresholds, above)
        )
    # The leaf of a bootstrap sample may hold one subject's outcome, though several reach it.
    value_step = fine_step(values[~forks].std(), values[~forks].max())
    return replace(
        trees,
        roots=np.arange(len(trees.roots)),
        children=np.array(children),
        features=features,
        thresholds=np.where(forks, thresholds, 0),
        values=np.where(forks[:, None], 0, on_grid(values, value_step)),
        depth=max(depths),
    )


def _off_grid(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Half a step off the grid, so that no round value lies on a threshold."""
    return on_grid(values, steps, np.floor) + steps / 2


def _joined(place: int, left: _Node, right: _Node, fewest: float) -> _Node:
    small, large = sorted([left, right], key=lambda node: node.rows)
    rows = small.rows + large.rows
    if small.rows >= fewest:
        return _Node(rows, place, large.value, (left, right))
    if large.sides:
        return replace(large, rows=rows)
    share = small.rows / rows if rows else 0.5
    return _Node(rows, place, share * small.value + (1 - share) * large.value)
