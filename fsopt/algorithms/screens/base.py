"""What can stand in a spec's `screen` slot."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from pydantic import Field

from fsopt.algorithms.training import Training
from fsopt.settings import Settings

_BLOCK_CELLS = 1 << 16
_MOST_CELLS = 1 << 20


class Screen(Settings):
    tasks: ClassVar[tuple[str, ...]] = ("classification", "regression")

    keep: int = Field(100, ge=1)
    """How many features pass. A table with fewer keeps them all."""

    def check(self, training: Training) -> None:
        """Raise InputError if this table cannot be screened here. Called once, before any job."""

    def select(self, training: Training, rng: np.random.Generator) -> np.ndarray:
        """The positions kept, best first; at least one. Ties go to the earlier position."""
        return highest(self.scores(training), self.keep)

    def scores(self, training: Training) -> np.ndarray:
        """Each feature's merit, for a screen that judges features one at a time."""
        raise NotImplementedError


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores, best first, ties by position."""
    threshold = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    contenders = np.flatnonzero(scores >= threshold)
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def by_blocks(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, cells: int = 1
) -> np.ndarray:
    """Apply a column-wise function to a few columns at a time, so that they stay in cache.

    `cells` is how many numbers the function needs for one column, where that can be very many.
    """
    width = max(min(max(64, _BLOCK_CELLS // len(X)), _MOST_CELLS // cells), 1)
    starts = range(0, max(X.shape[1], 1), width)
    return np.concatenate([function(X[:, start : start + width]) for start in starts], axis=-1)
