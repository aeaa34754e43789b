"""Which clusterings may be described by their means."""

import numpy as np
import pandas as pd

from fsopt.algorithms.sharing.rounding import FEWEST, is_small
from fsopt.results.manifest import Manifest
from fsopt.results.outputs import Tables


def cleared_clusterings(tables: Tables, manifest: Manifest) -> set[tuple[str, str]]:
    """By dataset and method. Of two that differ by a few rows, the spec's first is cleared."""
    if "pca" not in tables:  # It has each row's cluster, without which nothing can be checked.
        return set()
    by_series = tables["pca"].sort_values("sample").groupby(["dataset", "method"], observed=True)
    found = {key: rows["cluster"].to_numpy(int) for key, rows in by_series}
    cleared: set[tuple[str, str]] = set()
    for series in manifest.series:
        key = series.dataset, series.method
        if key not in found or is_small(np.bincount(found[key])).any():
            continue
        others = (found[dataset, method] for dataset, method in cleared if dataset == key[0])
        if not any(_differ_by_few(found[key], other) for other in others):
            cleared.add(key)
    return cleared


def _differ_by_few(clusters: np.ndarray, others: np.ndarray) -> bool:
    """Whether some of `clusters` hold the rows of some of `others`, but for a few.

    One sum less the other would then be those few rows' own values.
    """
    from scipy.sparse.csgraph import connected_components

    overlaps = pd.crosstab(clusters, others).to_numpy()
    links = overlaps >= FEWEST
    _, family = connected_components(links @ links.T)
    for one in np.unique(family):
        own = family == one
        matching = links[own].any(axis=0)
        if is_small(overlaps[own[:, None] != matching].sum()):
            return True
    return False
