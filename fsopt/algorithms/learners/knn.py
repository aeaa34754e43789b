"""Nearest neighbours, crisp and fuzzy. Of equally near rows, the earlier counts first."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fsopt.algorithms.learners.base import Examples, Learner, Model, Scorer, margins_of

if TYPE_CHECKING:
    from fsopt.algorithms.compiled.neighbours import NeighbourFolds


class KNN(Learner):
    """Majority vote of the k nearest neighbours, by Euclidean distance."""

    k: int = Field(5, ge=1)

    @property
    def _fuzziness(self) -> float:
        return 0.0

    def fit(self, examples: Examples, seed: int) -> Model:
        return Model(partial(self._margins, examples), bounded=True)

    def scorer(self, examples: Examples, edges: np.ndarray, seed: int) -> Scorer:
        folds = self._folds(examples.Z, examples.y, examples, edges)
        return lambda masks, _: margins_of(folds(masks))

    def _margins(self, examples: Examples, Z: np.ndarray) -> np.ndarray:
        """New rows are one fold behind the training rows, so ties break as in the scorer."""
        known = len(examples.y)
        y = np.concatenate([examples.y, np.zeros(len(Z), dtype=int)])
        folds = self._folds(np.vstack([examples.Z, Z]), y, examples, np.array([known, len(y)]))
        return margins_of(folds(np.ones((1, Z.shape[1]), dtype=bool))[0, known:])

    def _folds(
        self, Z: np.ndarray, y: np.ndarray, examples: Examples, edges: np.ndarray
    ) -> "NeighbourFolds":
        from fsopt.algorithms.compiled.neighbours import NeighbourFolds

        return NeighbourFolds(Z, y, examples.weight_of_class, edges, self.k, self._fuzziness)


class FKNN(KNN):
    """Fuzzy k nearest neighbours (Keller, Gray and Givens 1985)."""

    m: float = Field(2.0, gt=1)
    """Neighbours weigh distance ** (-2 / (m - 1))."""

    @property
    def _fuzziness(self) -> float:
        return self.m
