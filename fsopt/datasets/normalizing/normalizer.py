"""Normalises a table afresh for any choice of training rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fsopt.datasets.normalizing.batches import Moments, adjust
from fsopt.datasets.normalizing.profiles import Profiles
from fsopt.datasets.normalizing.scale import CommonScale
from fsopt.datasets.normalizing.steps import Step


class Normalized(NamedTuple):
    X: np.ndarray
    scale: CommonScale
    common: Moments | None
    studies: dict[int, Moments]
    """By code. These moments are of all the genes."""


@dataclass(frozen=True, kw_only=True)
class Normalizer:
    steps: tuple[Step, ...]
    profiles: Profiles
    studies: np.ndarray
    members: np.ndarray
    """The places, in `profiles` and `studies`, of the rows that it stands for."""
    places: np.ndarray | None
    """Each feature's place in `profiles`, unless they are in the features' order."""
    covariates: np.ndarray
    """The features that are no genes."""

    @classmethod
    def of(
        cls, values: np.ndarray, steps: tuple[Step, ...], places: np.ndarray, studies: np.ndarray
    ) -> Self:
        """`values` holds every gene, and `places` each feature's place there, or -1."""
        profiles = Profiles.of(values, steps)
        in_order = np.array_equal(places, np.arange(values.shape[1]))
        # A study's spread is that of all its genes, so `batch` cannot set any aside.
        if not in_order and "batch" not in steps:
            profiles, in_order = profiles.genes(places), True
        return cls(
            steps=steps,
            profiles=profiles,
            studies=studies,
            members=np.arange(len(values)),
            places=None if in_order else places,
            covariates=np.flatnonzero(places < 0),
        )

    def rows(self, index: np.ndarray | slice) -> Self:
        return replace(self, members=self.members[index])

    def fitted(self, X: np.ndarray, trains: np.ndarray) -> Normalized:
        """Learns from the rows where `trains` is true. X gives the covariates, and nothing else."""
        scale = CommonScale.learnt(self.profiles, self.members[trains])
        values = scale.applied(self.profiles, self.members)
        common, studies = None, dict[int, Moments]()
        if "batch" in self.steps:
            common, studies = adjust(values, self.studies[self.members], trains)
        if self.places is not None:
            values = values.take(self.places, axis=1)
        values[:, self.covariates] = X[:, self.covariates]
        return Normalized(values, scale, common, studies)

    def __call__(self, X: np.ndarray, trains: np.ndarray) -> np.ndarray:
        return self.fitted(X, trains).X
