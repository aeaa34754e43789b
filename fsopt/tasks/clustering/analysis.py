"""The metrics, tables and final model of a clustering."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fsopt.algorithms.clustering import nearest_centre
from fsopt.algorithms.reach import is_tie
from fsopt.results import listings
from fsopt.results.analysis import Analysis
from fsopt.results.explanation import Explained
from fsopt.results.frames import Block
from fsopt.results.jobs import Jobs
from fsopt.results.metrics import EVALUATIONS, FITNESS, SIZE, JobMetric, recorded
from fsopt.results.model import Answers, FinalModel, Prediction, Wording
from fsopt.results.reading import Background, Reading
from fsopt.tasks.clustering.agreement import agreement, aligned
from fsopt.tasks.clustering.follow_up import follow_up
from fsopt.tasks.clustering.reading import cluster_reading


def _assignments(jobs: Jobs) -> Iterator[tuple[str, Block]]:
    labels, samples = jobs.each("predicted").astype(np.intp), jobs.records[0]["samples"]
    best, order = np.nan_to_num(jobs.each("fitness"), nan=np.inf).argmin(), np.argsort(samples)
    clusters = np.concatenate([aligned(row, labels[best])[order] + 1 for row in labels])
    rows = {"seed": jobs.seed[jobs.row_job], "sample": np.tile(samples[order], len(labels))}
    yield "assignments", jobs.names | rows | {"cluster": clusters}


class Clusters(FinalModel):
    column = "cluster"

    @property
    def wording(self) -> Wording:
        return Wording(
            action="Assign",
            subject="a cluster",
            quality="How distinct the clusters are",
            basis="Means over seeds, on the rows that were clustered. Agreement between seeds is 1 "
            "when all find the same clusters.",
        )

    def reading(self, prediction: Prediction, background: Background) -> Reading:
        return cluster_reading(prediction.values[0], len(self.card.classes), background)

    def answers(self, Z: np.ndarray) -> Answers:
        return Answers(nearest_centre(Z, self.arrays["centres"]), tied=is_tie(-self._distances(Z)))

    @property
    def explained(self) -> Explained:
        return Explained("lead", tuple(self.card.classes))

    def explained_values(self, Z: np.ndarray) -> np.ndarray:
        """How much nearer each centre is than the average one, in squared distance."""
        distances = self._distances(Z)
        return distances.mean(axis=1, keepdims=True) - distances

    def _distances(self, Z: np.ndarray) -> np.ndarray:
        return np.array([((Z - centre) ** 2).sum(axis=1) for centre in self.arrays["centres"]]).T


ANALYSIS = Analysis(
    metrics=(
        recorded("silhouette", "silhouette", bounds=(-1, 1), shown="everywhere"),
        JobMetric(
            name="agreement",
            label="agreement",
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
