"""How the development rows were normalised, as a final model holds it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel

from fsopt.datasets.normalizing.batches import Moments
from fsopt.datasets.normalizing.scale import CommonScale
from fsopt.datasets.normalizing.steps import Step

_UNITS = {
    "log2": "log2",
    "median": "median-normalised",
    "quantile": "quantile-normalised",
    "batch": "batch-adjusted",
}


class Normalization(BaseModel, frozen=True):
    steps: tuple[Step, ...]
    features: tuple[str, ...]
    """Those that are normalised. The moments below are theirs."""
    genes: tuple[str, ...]
    """The columns that it takes to normalise them."""
    fewest_values: int = 0
    """The genes that a sample must have a value for."""
    scale: CommonScale
    common: Moments | None = None
    studies: dict[str, Moments] = {}
    study_column: str | None = None
    study_pattern: str | None = None

    @cached_property
    def normalized(self) -> frozenset[str]:
        return frozenset(self.features)

    @property
    def is_cell_by_cell(self) -> bool:
        return self.steps == ("log2",)

    @property
    def unit(self) -> str:
        return ", ".join(_UNITS[step] for step in self.steps)

    def for_features(self, features: Sequence[str]) -> Self | None:
        """With only what a model of these features needs. None if it needs nothing."""
        place = {name: at for at, name in enumerate(self.features)}
        if not (kept := tuple(name for name in features if name in place)):
            return None
        index = np.array([place[name] for name in kept])
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(
            **fields
            | {
                "features": kept,
                "genes": kept if self.is_cell_by_cell else self.genes,
                "common": self.common and self.common.genes(index),
                "studies": {name: own.genes(index) for name, own in self.studies.items()},
            }
        )
