"""The metrics, tables and final model of a clustering."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fsopt.results import listings
from fsopt.results.analysis import Analysis
from fsopt.results.frames import Block
from fsopt.results.jobs import Jobs
from fsopt.results.metrics import EVALUATIONS, FITNESS, SIZE, JobMetric, recorded
from fsopt.tasks.clustering.agreement import agreement, aligned
from fsopt.tasks.clustering.follow_up import follow_up
from fsopt.tasks.clustering.model import Clusters


def _assignments(jobs: Jobs) -> Iterator[tuple[str, Block]]:
    labels, samples = jobs.each("predicted").astype(np.intp), jobs.records[0]["samples"]
    best, order = np.nan_to_num(jobs.each("fitness"), nan=np.inf).argmin(), np.argsort(samples)
    clusters = np.concatenate([aligned(row, labels[best])[order] + 1 for row in labels])
    rows = {"seed": jobs.seed[jobs.row_job], "sample": np.tile(samples[order], len(labels))}
    yield "assignments", jobs.names | rows | {"cluster": clusters}


ANALYSIS = Analysis(
    metrics=(
        recorded(
            "silhouette",
            "silhouette",
            meaning="How much nearer a row is to its own cluster than to the next, from -1 to 1.",
            bounds=(-1, 1),
            shown="everywhere",
        ),
        JobMetric(
            name="agreement",
            label="agreement",
            meaning="The adjusted Rand index between seeds: 1 is identical, 0 chance.",
            bounds=(-1, 1),
            compared=False,
            shown="everywhere",
            of_jobs=lambda jobs: agreement(jobs.each("predicted").astype(np.intp)),
        ),
        SIZE,
        replace(FITNESS, label="objective", compared=True, shown="everywhere"),
        EVALUATIONS,
    ),
    headline="fitness",
    headers=listings.SELECTION_HEADERS | {"assignments": "dataset method seed sample cluster"},
    listings=_assignments,
    follow_up=(lambda fitted: follow_up(fitted.data.table, fitted.label, fitted.record),),
    model=Clusters,
)
