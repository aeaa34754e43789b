"""Huang, Zhu and Siew (2006), Neurocomputing 70:489."""

from functools import partial

import numpy as np
from pydantic import Field

from fsopt.algorithms.learners.base import Examples, Learner, Model


class ELM(Learner):
    """Extreme learning machine: random sigmoid units, with least-squares output weights."""

    hidden: int = Field(20, ge=1, le=100_000)

    def fit(self, examples: Examples, seed: int) -> Model:
        rng = np.random.default_rng(seed)
        inputs = rng.uniform(-1, 1, (examples.Z.shape[1], self.hidden))
        biases = rng.random(self.hidden)
        root = np.sqrt(examples.weight_of_row)[:, None]
        units = _units(examples.Z, inputs, biases)
        weights = np.linalg.lstsq(root * units, root * examples.targets)[0]
        return Model(partial(_outputs, inputs, biases, weights))


def _units(Z: np.ndarray, inputs: np.ndarray, biases: np.ndarray) -> np.ndarray:
    return (1 + np.tanh((Z @ inputs + biases) / 2)) / 2  # The sigmoid, without overflow.


def _outputs(
    inputs: np.ndarray, biases: np.ndarray, weights: np.ndarray, Z: np.ndarray
) -> np.ndarray:
    return _units(Z, inputs, biases) @ weights
