"""A learner's fits on ever longer starts of a ranking, which show what each panel size costs."""

from collections.abc import Iterator

import numpy as np

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.learners.base import Examples, Learner
from fsopt.algorithms.learners.model import Model
from fsopt.algorithms.training import Training

_ROUND_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100, 200, 500, 1000, 2000, 5000)


def ladder_sizes(fewest: int, most: int) -> list[int]:
    """The sizes that a user would ask about, and both ends."""
    return sorted({max(fewest, 1), most, *(n for n in _ROUND_SIZES if fewest < n < most)})


def climb(
    learner: Learner, ranked: Training, new: np.ndarray, sizes: list[int], seed: int
) -> Iterator[tuple[Model, np.ndarray]]:
    """Each size's model, and `new` as its columns. The features of both come best first."""
    encoder = Encoder(ranked.X, ranked.categorical, learner.scale)
    tested = encoder(new)
    for width in np.searchsorted(encoder.owner, sizes):
        model = learner.sketch(
            Examples(encoder.columns[:, :width], ranked.target, ranked.groups), seed
        )
        yield model, tested[:, :width]
