"""Prediction intervals, from the sizes of held-out errors (cross-conformal prediction)."""

from typing import Any

import numpy as np

from fsopt.algorithms.calibration import bound_below
from fsopt.algorithms.stored import Arrays
from fsopt.results.jobs import Jobs
from fsopt.tasks.common.pools import Pools, final_pool, held_out_pools


def _margins(pools: Pools, level: float) -> np.ndarray:
    errors = np.abs(pools["predicted"] - pools["actual"])
    return np.array([-bound_below(-errors[rows], level, pools.repeats) for rows in pools.rows])


def _level(spec: dict[str, Any]) -> float | None:
    return spec["interval"] if spec.get("calibrate") else None


def interval_ends(predicted: np.ndarray, margin: np.ndarray) -> Arrays:
    return {"lower": predicted - margin, "upper": predicted + margin}


def with_intervals(jobs: Jobs, spec: dict[str, Any]) -> Jobs:
    if not (level := _level(spec)) or not (pools := held_out_pools(jobs)):
        return jobs
    return jobs.with_arrays(
        interval_ends(jobs.joined("predicted"), _margins(pools, level)[pools.of_row])
    )


def final_interval(jobs: Jobs, spec: dict[str, Any]) -> Arrays:
    if not (level := _level(spec)) or not (pool := final_pool(jobs)):
        return {}
    return {"interval.margin": _margins(pool, level), "interval.level": np.array(level)}
