"""One F test for each feature."""

import numpy as np

from fsopt.algorithms.encoding import imputed
from fsopt.algorithms.screens.base import Screen, by_blocks
from fsopt.algorithms.training import Training

# Past this share of variance explained, the remainder is rounding error.
_PERFECT = 1 - 1e-12


class Anova(Screen):
    """The features with the highest ANOVA F statistic."""

    def scores(self, training: Training) -> np.ndarray:
        return association(training)


def f_scores(X: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Each column's F statistic: across the classes, or of a straight line if `n_classes` is 0.

    X has no NaN. A constant column scores 0, and a perfect one highest, but finite.
    """
    if n_classes:
        members = [np.flatnonzero(y == label) for label in np.unique(y)]
        dimensions = len(members) - 1
    else:
        target = y - y.mean()
        dimensions = int(np.ptp(y) > 0)
    if not dimensions:
        return np.zeros(X.shape[1])

    # No BLAS here: its rounding depends on a column's place, and equal columns must tie.
    def explained(block: np.ndarray) -> np.ndarray:
        centred = np.subtract(block, block[0], dtype=float, order="C")
        centred -= centred.mean(axis=0)
        total = np.einsum("ij,ij->j", centred, centred)
        if n_classes:
            between = sum(centred[rows].sum(axis=0) ** 2 / len(rows) for rows in members)
        else:
            between = np.einsum("i,ij->j", target, centred) ** 2 / (target @ target)
        return np.divide(between, total, out=np.zeros(len(total)), where=total > 0)

    return _f_ratio(by_blocks(explained, X), dimensions, max(len(y) - 1 - dimensions, 1))


def association(training: Training) -> np.ndarray:
    """Each feature's F statistic, or with categories in the table, its F test's normal deviate.

    A category's F has more degrees of freedom, so only the tests' significance is comparable.
    """
    X, y = imputed(training.X, training.categorical), training.y
    f = f_scores(X, y, training.n_classes)
    if not training.categorical.any():
        return f
    dimensions = max(len(np.unique(y)) - 1, 1) if training.n_classes else 1
    df = np.tile([[dimensions], [max(len(y) - 1 - dimensions, 1)]], len(f))
    for feature in np.flatnonzero(training.categorical):
        levels = np.unique(X[:, feature], return_inverse=True)[1]
        if levels.max() > 1:
            f[feature], df[:, feature] = _category_f(levels, y, training.n_classes)
    # Paulson's (1942) approximation: unlike a p-value, it does not underflow on a tall table.
    (top, bottom), root = 2 / (9 * df), np.cbrt(f)
    deviate = ((1 - bottom) * root - (1 - top)) / np.sqrt(top + bottom * root**2)
    return np.where(f > 0, deviate, -np.inf)


def _category_f(levels: np.ndarray, y: np.ndarray, n_classes: int) -> tuple[float, tuple[int, int]]:
    """F and its degrees of freedom, from Pillai's trace of the target on the levels."""
    sizes, n = np.bincount(levels), len(y)
    if n_classes:
        labels = np.unique(y, return_inverse=True)[1]
        classes = np.bincount(labels)
        cells, tally = np.unique(levels * len(classes) + labels, return_counts=True)
        margins = sizes[cells // len(classes)] * classes[cells % len(classes)]
        trace, dimensions = (tally**2 / margins).sum() - 1, len(classes) - 1
    else:
        target = y - y.mean()
        between = (np.bincount(levels, target) ** 2 / sizes).sum()
        trace, dimensions = between / (target @ target) if np.ptp(y) else 0.0, 1
    terms = len(sizes) - 1
    rank = min(dimensions, terms)
    df = dimensions * terms, rank * (n - 1 - terms - dimensions + rank)
    if min(df) < 1:  # one class, or a level for every row
        return 0.0, (1, 1)
    return float(_f_ratio(trace / rank, *df)), df


def _f_ratio(explained: np.ndarray, model_df: int, error_df: int) -> np.ndarray:
    share = np.clip(explained, 0, _PERFECT)
    return share / (1 - share) * (error_df / model_df)
