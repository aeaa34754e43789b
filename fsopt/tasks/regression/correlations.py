"""The features most correlated with the target, and their correlations with each other."""

import numpy as np
import pandas as pd

from fsopt.datasets.table import Table
from fsopt.results.frames import frame_of, text

_MOST_CORRELATED = 30
_CELLS_AT_ONCE = 1 << 22


def correlations(table: Table) -> pd.DataFrame:
    y = np.asarray(table.y)
    ordered = [at for at in range(len(table.features)) if len(table.levels.get(at, ())) <= 2]
    parts = np.array_split(np.array(ordered, np.intp), table.X.size // _CELLS_AT_ONCE + 1)
    strength = np.concatenate([_strength(table.X[:, part], y) for part in parts])
    kept = [ordered[at] for at in np.argsort(-strength, kind="stable")[:_MOST_CORRELATED]]
    columns = np.c_[table.X[:, kept], y]
    names, known = (
        text([*text(table.features)[kept], table.target]),
        (~np.isnan(columns)).astype(float),
    )
    block = {
        "dataset": table.name,
        "feature": np.repeat(names, len(names)),
        "other": np.tile(names, len(names)),
        "r": pd.DataFrame(columns).corr().to_numpy().clip(-1, 1).ravel(),
        "n": (known.T @ known).astype(np.int64).ravel(),
    }
    return frame_of([block], keys=3)


def _strength(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each column's squared correlation with y, on the rows where it has a value."""
    known = ~np.isnan(X)
    n, y = known.sum(axis=0), y - y.mean()
    with np.errstate(all="ignore"):
        centred = np.where(known, X - np.nansum(X, axis=0) / n, 0)
        spread = y**2 @ known - (y @ known) ** 2 / n
        return (y @ centred) ** 2 / (centred**2).sum(axis=0) / spread
