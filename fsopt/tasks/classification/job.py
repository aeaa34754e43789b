"""What a classification's job records."""

import numpy as np

from fsopt.algorithms.learners.model import Model
from fsopt.results.record import Record
from fsopt.tasks.common.supervised_job import SupervisedSource


class ClassificationSource(SupervisedSource):
    def predictions(self, model: Model, Z: np.ndarray, outputs: np.ndarray) -> Record:
        ranked = {"scores": model.scores(outputs), "logits": model.logits(Z, outputs)}
        return super().predictions(model, Z, outputs) | ranked
