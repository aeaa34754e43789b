"""Gives every study the same mean for each gene, and the same overall spread. It sees no label."""

from collections.abc import Collection
from typing import Self

import numpy as np
from pydantic import BaseModel

from fsopt.datasets.normalizing.numbers import Numbers

FEWEST_IN_STUDY = 8
"""With fewer rows, a study's means are mostly the accident of who is in it."""
_FEWEST_IN_TRAINING = 3
"""A split may leave a study fewer training rows. Its held-out rows then count as a new study's."""


class Moments(BaseModel, frozen=True):
    means: Numbers
    spread: float
    """The root of the genes' mean variance. One for each gene is too noisy in a small study."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        gaps = np.isnan(values)
        known = len(values) - np.count_nonzero(gaps, axis=0)
        filled = np.where(gaps, 0, values) if gaps.any() else values
        means = np.divide(filled.sum(axis=0), known, np.full(len(known), np.nan), where=known > 0)
        deviations = values - means
        np.copyto(deviations, 0, where=gaps)
        squares = np.einsum("ij,ij->", deviations, deviations)
        return cls(means=means, spread=np.sqrt(squares / max((known - 1).clip(0).sum(), 1)))

    @classmethod
    def pooled(cls, studies: Collection[Self], sizes: Collection[int]) -> Self:
        means, rows = np.array([study.means for study in studies]), np.array(list(sizes), float)
        weights = rows[:, None] * ~np.isnan(means)
        with np.errstate(invalid="ignore"):
            common = np.nansum(weights * means, axis=0) / weights.sum(axis=0)
        variances = np.array([study.spread**2 for study in studies])
        freedom = rows - 1
        return cls(
            means=common, spread=np.sqrt((freedom * variances).sum() / max(freedom.sum(), 1))
        )

    def genes(self, index: np.ndarray) -> Self:
        return self.model_copy(update={"means": self.means[index]})

    def moved(self, values: np.ndarray, common: "Moments") -> np.ndarray:
        """Rows of the study that these moments describe, as if they were of the common one."""
        moved = values - self.means
        moved *= common.spread / self.spread if self.spread else 1
        moved += common.means
        return moved


def adjust(
    values: np.ndarray, studies: np.ndarray, trains: np.ndarray
) -> tuple[Moments, dict[int, Moments]]:
    """Changes `values` in place. Returns the common moments, and those of each study in training.

    Training rows depend on training rows alone. So do the others, unless their study is new.
    """
    codes, sizes = np.unique(studies[trains], return_counts=True)
    learnt = {code: Moments.of(values[trains & (studies == code)]) for code in codes.tolist()}
    common = Moments.pooled(learnt.values(), sizes)
    for code in np.unique(studies).tolist():
        rows = studies == code
        if (rows & trains).sum() < _FEWEST_IN_TRAINING:
            own, held_out = Moments.of(values[rows]), rows & ~trains
            values[held_out] = own.moved(values[held_out], common)
            rows &= trains
        if code in learnt:
            values[rows] = learnt[code].moved(values[rows], common)
    return common, learnt
