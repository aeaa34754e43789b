"""How the features of a new cohort differ from those that a model was developed on."""

import numpy as np

from fsopt.datasets.table import Table
from fsopt.outliers import tame_range
from fsopt.tasks.common.tables import categorical_mask
from fsopt.wording import quoted


def shift_notes(table: Table, external: np.ndarray) -> list[str]:
    """A note on the features whose values in the test file mostly lie outside the others'."""
    low, high = tame_range(table.X[~external])
    tested = table.X[external]
    outside = ((tested < low) | (tested > high)).sum(axis=0)
    shifted = (2 * outside > (~np.isnan(tested)).sum(axis=0)) & ~categorical_mask(table)
    if not shifted.any():
        return []
    return [
        f"Most rows of the test file lie outside the training range in "
        f"{quoted(table.features[at] for at in np.flatnonzero(shifted))}. If the files differ in "
        "unit or scale, the scores measure that difference: convert one of them."
    ]
