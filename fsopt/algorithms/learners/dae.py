"""The deep autoencoder, as a spec names it."""

from importlib.util import find_spec
from typing import Any, ClassVar

from pydantic import PositiveFloat, PositiveInt

from fsopt.algorithms.learners.base import Examples
from fsopt.algorithms.learners.general import ScikitLearner
from fsopt.errors import import_extra

MOST_INPUTS = 20_000
"""Training on this many takes about 1.5 GB."""


class DeepAutoencoder(ScikitLearner):
    """P4's deep autoencoder, with logistic regression on its code."""

    max_columns: ClassVar[int | None] = MOST_INPUTS

    epochs: PositiveInt = 100
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    C: PositiveFloat = 1.0

    def preflight(self) -> None:
        for module in ("jax", "optax"):
            if find_spec(module) is None:  # importing them would take a second
                import_extra(module, "genomics")

    def estimator(self, examples: Examples, seed: int) -> Any:
        from fsopt.algorithms.learners.autoencoder import AutoencoderClassifier

        given = examples.class_weights
        return AutoencoderClassifier(
            **self.model_dump(exclude={"scale"}),
            class_weight="balanced" if given is None else dict(enumerate(given)),
            random_state=seed,
        )
