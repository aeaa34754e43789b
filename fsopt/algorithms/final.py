"""The arrays of a final model: fitted numbers, and the limits within which they hold."""

from collections.abc import Mapping

import numpy as np

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.pipeline import Predictor
from fsopt.algorithms.reach import kernel_reach
from fsopt.algorithms.stored import Arrays, flattened, nested
from fsopt.algorithms.summaries import Summary
from fsopt.outliers import tame_range


def final_arrays(
    predictor: Predictor, X: np.ndarray, groups: np.ndarray | None, answers: np.ndarray
) -> Arrays:
    """X holds the training rows' selected features, and `answers` what the model makes of them."""
    encoder = predictor.encoder
    categorical = np.isin(np.arange(X.shape[1]), encoder.owner[encoder.arrays()["indicators"]])
    arrays = predictor.arrays() | Summary.of(X, categorical).arrays()
    if reach := kernel_reach(predictor.model):
        arrays["reach"] = np.array(reach.measured(encoder.columns, groups))
    if any(name.endswith(".recipe") for name in arrays):
        # An imported estimator is fitted again on loading, perhaps by another version of it.
        arrays |= {"check.rows": X, "check.answers": answers}
    return arrays


def cluster_arrays(encoder: Encoder, X: np.ndarray, centres: np.ndarray) -> Arrays:
    return flattened(
        {"encoder": encoder.arrays(), "centres": centres, "range": np.array(tame_range(X))}
    )


def encoder_of(arrays: Mapping[str, np.ndarray]) -> Encoder:
    return Encoder.from_arrays(flattened(nested(arrays)["encoder"]))
