"""What one finished job leaves behind."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


def _array(dtype: str) -> Any:
    return field(default_factory=lambda: np.empty(0, dtype), metadata={"dtype": dtype})


@dataclass(kw_only=True)
class Record:
    """A task fills in the fields that apply to it. Every array is flat."""

    seconds: float = 0.0
    fitness: float = np.nan
    evaluations: int = 0
    samples: np.ndarray = _array("<i8")
    """The numbers of the test rows, from 1; for clustering, of every row."""
    groups: np.ndarray = _array("<i8")
    """Their subjects, where rows are grouped."""
    actual: np.ndarray = _array("<f8")
    """Class codes, or the regression target."""
    predicted: np.ndarray = _array("<f8")
    """Class codes, regression estimates, or clusters from 0."""
    scores: np.ndarray = _array("<f8")
    """For each test row in turn, a score in [0, 1] for each class."""
    selected: np.ndarray = _array("<i4")
    """Positions of the features kept, ascending."""
    curve_at: np.ndarray = _array("<i8")
    curve: np.ndarray = _array("<f8")
    """The best fitness after each number of evaluations in `curve_at`."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON values: `tuned` and `weights` (name to number), `front` (pairs of subset size and
    inner loss), `screened` (features left by the screen), `silhouette` and `centres`."""
