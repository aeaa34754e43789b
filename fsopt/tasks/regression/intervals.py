"""Prediction intervals, from the sizes of held-out errors (cross-conformal prediction)."""

from typing import Any

import numpy as np

from fsopt.algorithms.calibration import bound_below
from fsopt.algorithms.stored import Arrays
from fsopt.datasets.table import Table
from fsopt.results.explanation import Information
from fsopt.results.jobs import Jobs
from fsopt.results.model import Answers, LearntModel, Prediction
from fsopt.results.reading import Background, Reading
from fsopt.tasks.common.pools import Pools, final_pool, held_out_pools
from fsopt.tasks.regression.reading import estimate_reading


def _margins(pools: Pools, level: float) -> np.ndarray:
    errors = np.abs(pools["predicted"] - pools["actual"])
    return np.array([-bound_below(-errors[rows], level, pools.repeats) for rows in pools.rows])


def _level(spec: dict[str, Any]) -> float | None:
    return spec["interval"] if spec.get("calibrate") else None


def _ends(predicted: np.ndarray, margin: np.ndarray) -> Arrays:
    return {"lower": predicted - margin, "upper": predicted + margin}


def with_intervals(jobs: Jobs, spec: dict[str, Any]) -> Jobs:
    if not (level := _level(spec)) or not (pools := held_out_pools(jobs)):
        return jobs
    return jobs.with_arrays(_ends(jobs.joined("predicted"), _margins(pools, level)[pools.of_row]))


def final_interval(jobs: Jobs, spec: dict[str, Any]) -> Arrays:
    if not (level := _level(spec)) or not (pool := final_pool(jobs)):
        return {}
    return {"interval.margin": _margins(pool, level), "interval.level": np.array(level)}


class Regressor(LearntModel):
    def answers(self, Z: np.ndarray) -> Answers:
        estimates = self.own_codes(Z)
        if "interval.margin" not in self.arrays:
            return Answers(estimates)
        return Answers(estimates, further=_ends(estimates, self.arrays["interval.margin"]))

    def reading(self, prediction: Prediction, background: Background) -> Reading:
        return estimate_reading(self.card, prediction, float(self.arrays.get("interval.level", 0)))

    def information(self, design: np.ndarray, sums: np.ndarray, table: Table) -> Information | None:
        residuals = table.y - sums[:, 0]
        if not (variance := residuals @ residuals / (len(design) - design.shape[1])):
            return None
        return Information(design.T @ design / variance, design * residuals[:, None] / variance)
