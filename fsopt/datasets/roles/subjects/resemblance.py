"""Evidence in the rows: are paired rows more alike than other rows?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsopt.datasets.cells.partitions import Pairs, spread_over

_MOST_PAIRS = 1000
"""This and the next two cap the work, at sizes where sampling error is small beside a likeness."""
_MOST_COLUMNS = 200
_REFERENCE_ROWS = 2000
_KNOTS = 32
"""Ranks are interpolated between this many quantiles, for speed."""
_CHANCE_PAIRS = 2000
"""More than `_MOST_PAIRS`, so that the baseline adds little error."""
_SURE = 4.5
"""Standard errors. Pairs share rows and many columns are tried, so the usual 2 is far too few."""


@dataclass(frozen=True)
class Likeness:
    share: float = 0.0
    """How much of the usual difference between rows is absent: 0 by chance, 1 for equal rows."""
    z: float = 0.0

    def exceeds(self, share: float) -> bool:
        return self.z >= _SURE and self.share >= share


def _likeness(observed: np.ndarray, usual: np.ndarray) -> Likeness:
    observed, usual = observed[~np.isnan(observed)], usual[~np.isnan(usual)]
    if not len(observed) or not len(usual) or not usual.std():
        return Likeness()
    gain = usual.mean() - observed.mean()
    error = usual.std() * np.sqrt(1 / len(observed) + 1 / len(usual))
    return Likeness(float(gain / usual.mean()), float(gain / error))


def _ranks(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    middle = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.where(np.isnan(values), np.nan, middle)


class _Strata:
    def __init__(self, codes: np.ndarray) -> None:
        self.codes, self.order = codes, np.argsort(codes, kind="stable")
        self.sizes = np.bincount(codes)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def random_like(self, pairs: Pairs) -> Pairs:
        """Random pairs from the same strata as `pairs`."""
        rng = np.random.default_rng(0)
        wanted = (np.resize(self.codes[rows], _CHANCE_PAIRS) for rows in pairs)
        first, second = (
            self.order[self.starts[at] + rng.integers(self.sizes[at])] for at in wanted
        )
        return first[first != second], second[first != second]


class Resemblance:
    """Compares rows by rank, so that no wild value or unit decides."""

    def __init__(
        self, X: np.ndarray, columns: list[int], y: np.ndarray | None, cohorts: np.ndarray
    ) -> None:
        """`columns` gives each feature's position in the grid."""
        self._X, self._columns, self._y, self._cohorts = X, np.array(columns), y, cohorts
        self._has_classes = y is not None and y.dtype.kind == "i"

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Some features as standardised ranks, and their positions in the grid."""
        some = spread_over(len(self._columns), _MOST_COLUMNS)
        reference = spread_over(len(self._X), _REFERENCE_ROWS)
        scores = np.full((len(some), len(self._X)), np.nan, np.float32)
        for score, values in zip(scores, self._X[:, some].T, strict=True):
            ordered = np.sort(values[reference])
            ordered = ordered[~np.isnan(ordered)]
            if len(ordered) and ordered[0] < ordered[-1]:
                knots = np.unique([*ordered[:: 1 + len(ordered) // _KNOTS], ordered[-1]])
                ranks = _ranks(knots, ordered) / _ranks(ordered, ordered).std()
                score[:] = np.interp(values, knots, ranks)
        return scores.T, self._columns[some]

    def _feature_gaps(self, pairs: Pairs, column: int) -> np.ndarray:
        scores, columns = self._scores
        gaps = (scores[pairs[0]] - scores[pairs[1]])[:, columns != column].astype(float) ** 2
        known = (~np.isnan(gaps)).sum(axis=1)
        return np.nansum(gaps, axis=1) / np.where(known > 0, known, np.nan)

    def _target_gaps(self, pairs: Pairs) -> np.ndarray:
        assert self._y is not None
        first, second = (self._y[rows] for rows in pairs)
        if self._has_classes:
            return (first != second).astype(float)
        ordered = np.sort(self._y)
        return (_ranks(first, ordered) - _ranks(second, ordered)) ** 2

    @cached_property
    def _within_cohorts(self) -> _Strata:
        return _Strata(self._cohorts)

    @cached_property
    def _within_classes(self) -> _Strata:
        if self._y is None or not self._has_classes:
            return self._within_cohorts
        return _Strata(self._cohorts * (self._y.max() + 1) + self._y)

    def of_features(self, pairs: Pairs, column: int, others: Pairs | None = None) -> Likeness:
        """Beyond what class and cohort explain, or beyond `others`. `column` does not count."""
        if not len(pairs[0]):
            return Likeness()
        pairs = _thinned(pairs)
        usual = _thinned(others) if others else self._within_classes.random_like(pairs)
        return _likeness(self._feature_gaps(pairs, column), self._feature_gaps(usual, column))

    def of_target(self, pairs: Pairs) -> Likeness:
        if self._y is None or not len(pairs[0]):
            return Likeness()
        pairs = _thinned(pairs)
        usual = self._within_cohorts.random_like(pairs)
        return _likeness(self._target_gaps(pairs), self._target_gaps(usual))


def _thinned(pairs: Pairs) -> Pairs:
    some = spread_over(len(pairs[0]), _MOST_PAIRS)
    return pairs[0][some], pairs[1][some]
