"""A points score's panel: the features that its items use, of all that it was offered."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.learners.points import tally_of
from fsopt.algorithms.pipeline import Predictor
from fsopt.algorithms.training import Training


def without_unused(
    predictor: Predictor, training: Training, offered: np.ndarray, required: Sequence[int]
) -> tuple[np.ndarray, Predictor]:
    """The mask of the used and the required features, and the same score for those alone."""
    model = predictor.model
    if (tally := tally_of(model)) is None:
        return offered, predictor
    owner = np.flatnonzero(offered)[predictor.encoder.owner]
    mask = np.isin(np.arange(len(offered)), [*owner[tally.columns], *required])
    # Each feature is encoded on its own, so the columns that stay are unchanged.
    encoder = Encoder(training.X[:, mask], training.categorical[mask], "none")
    moved = replace(tally, columns=np.searchsorted(np.flatnonzero(mask[owner]), tally.columns))
    return mask, Predictor(encoder, replace(model, steps=(moved, *model.steps[1:])))
