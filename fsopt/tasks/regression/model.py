"""A regression's final model."""

import numpy as np

from fsopt.datasets.table import Table
from fsopt.results.explanation import Information
from fsopt.results.model import Answers, LearntModel, Prediction
from fsopt.results.reading import Background, Reading
from fsopt.tasks.regression.intervals import interval_ends
from fsopt.tasks.regression.reading import estimate_reading


class Regressor(LearntModel):
    def answers(self, Z: np.ndarray) -> Answers:
        estimates = self.own_codes(Z)
        if "interval.margin" not in self.arrays:
            return Answers(estimates)
        return Answers(estimates, further=interval_ends(estimates, self.arrays["interval.margin"]))

    def reading(self, prediction: Prediction, background: Background) -> Reading:
        return estimate_reading(self.card, prediction, float(self.arrays.get("interval.level", 0)))

    def information(self, design: np.ndarray, sums: np.ndarray, table: Table) -> Information | None:
        residuals = table.y - sums[:, 0]
        if not (variance := residuals @ residuals / (len(design) - design.shape[1])):
            return None
        return Information(design.T @ design / variance, design * residuals[:, None] / variance)
