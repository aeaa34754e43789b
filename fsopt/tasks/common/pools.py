"""Which held-out outputs may calibrate which predictions. No row has a say in its own."""

from dataclasses import dataclass

import numpy as np

from fsopt.results.jobs import Jobs
from fsopt.results.record import INNER

_MOST_PARTS = 10
"""More folds than this are calibrated in groups, or leaving one out would cost rows squared."""
_ENOUGH_ROWS = 100_000
"""Further seeds no longer move a final model's calibration."""


@dataclass(frozen=True)
class Pools:
    jobs: Jobs
    prefix: str
    """Of the arrays that the pools' rows are places in."""
    rows: list[np.ndarray]
    of_job: np.ndarray
    """Each job's pool."""
    repeats: float = 1
    """How often a row of the table stands in a pool, on average."""

    def __getitem__(self, name: str) -> np.ndarray:
        return self.jobs.joined(self.prefix + name)

    @property
    def of_row(self) -> np.ndarray:
        return self.of_job[self.jobs.row_job]


def held_out_pools(jobs: Jobs) -> Pools | None:
    """For each job: its own inner folds if it has them, or else the other folds of its seed."""
    if jobs.dataset.validation != "folds":
        sizes = jobs.sizes(f"{INNER}samples")
        rows = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
        return Pools(jobs, INNER, rows, np.arange(len(rows))) if sizes.all() else None
    part = (jobs.fold - 1) % _MOST_PARTS
    _, first, of_job = np.unique(
        np.c_[jobs.seed, part], axis=0, return_index=True, return_inverse=True
    )
    seeds, parts, rows = jobs.seed[jobs.row_job], part[jobs.row_job], []
    starts, ends = (np.searchsorted(seeds, jobs.seed[first], side) for side in ("left", "right"))
    for start, end, own in zip(starts, ends, part[first], strict=True):
        rows.append(start + np.flatnonzero(parts[start:end] != own))
    return Pools(jobs, "", rows, of_job)


def final_pool(jobs: Jobs) -> Pools | None:
    """One pool of the held-out development rows, over the seeds."""
    prefix = "" if jobs.dataset.validation in ("folds", "studies") else INNER
    samples = jobs.joined(f"{prefix}samples")
    if not len(samples):
        return None
    seeds = jobs.seed[jobs.owners(f"{prefix}samples")]
    count = np.searchsorted(seeds, seeds[:_ENOUGH_ROWS][-1], "right")
    repeats = count / len(np.unique(samples[:count]))
    return Pools(jobs, prefix, [np.arange(count)], np.zeros(len(jobs.records), np.intp), repeats)
