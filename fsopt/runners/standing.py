"""Where a final model stands among the others of its study."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fsopt.results.analysis import Analysis
from fsopt.results.files import read_csv
from fsopt.results.folder import read_manifest
from fsopt.results.metrics import Metric
from fsopt.results.model_file import Card, Estimate
from fsopt.results.reading import Background
from fsopt.tasks import load_task


@dataclass(frozen=True)
class Standing:
    card: Card
    analysis: Analysis
    background: Background
    scores: dict[str, Estimate]
    """By method, the best first. A leaky method's flatters it, and is left out."""
    significant: bool = False
    """Whether the study's paired test tells this model from the best."""

    @property
    def metric(self) -> Metric:
        return self.analysis[self.card.headline or self.analysis.headline]

    @property
    def is_external(self) -> bool:
        dataset = self.background.dataset
        return dataset is not None and dataset.validation == "external"

    @property
    def score_name(self) -> str:
        kind = "external" if self.is_external else "nested" if self.analysis.held_out else "mean"
        return f"{kind} {self.metric.label}"

    @property
    def outdone_by(self) -> str:
        """The study's best method, if this one is clearly worse."""
        best, own = next(iter(self.scores), ""), self.scores.get(self.card.method)
        if own is None or best == self.card.method:
            return ""
        # Correcting for many pairs can hide even a gross difference, which intervals still show.
        return best if self.significant or _apart(own, self.scores[best]) else ""

    @property
    def shortfall(self) -> str:
        if not (best := self.outdone_by):
            return ""
        own, other = self.scores[self.card.method].mean, self.scores[best].mean
        digits = 3 if f"{own:.3g}" != f"{other:.3g}" else 6
        return (
            f"{self.card.method} is clearly worse than the study's best model, {best}: its "
            f"{self.score_name} is {own:.{digits}g}, against {other:.{digits}g}."
        )

    @property
    def may_be_chance(self) -> bool:
        """Whether the interval of its score reaches what knowing nothing would give."""
        metric = self.metric
        if metric.chance is None and self.analysis.correlation:
            metric = self.analysis[self.analysis.correlation]
        estimate = self.card.estimate.get(metric.name)
        if metric.chance is None or estimate is None:
            return False
        return bool(metric.merit(_ends(estimate)).min() <= metric.merit(np.array(metric.chance)))


def standing_of(card: Card, folder: Path | None) -> Standing:
    """It reads the manifest and tables of summaries alone, and does without any such table."""
    analysis = load_task(card.task).load_analysis()
    if folder is None:
        return Standing(card, analysis, Background(None, lambda _: pd.DataFrame()), {})
    manifest, metric = read_manifest(folder), analysis[card.headline or analysis.headline]
    dataset = next((one for one in manifest.datasets if one.name == card.dataset), None)
    own = {"dataset": card.dataset, "method": card.method}
    background = Background(dataset, lambda stem: _rows(folder, stem, own))

    wanted = {"dataset": card.dataset, "metric": metric.name}
    honest = {method.label for method in manifest.methods if not method.leaky}
    scores = {
        row.method: Estimate(mean=row.mean, low=row.ci_low, high=row.ci_high)
        for row in _rows(folder, "summary", wanted, "method mean ci_low ci_high").itertuples()
        if row.method in honest and math.isfinite(row.mean)
    }
    ranked = sorted(scores, key=lambda name: -float(metric.merit(np.array(scores[name].mean))))
    significant = ranked[:1] != [card.method] and any(
        {row.method, row.versus} == {card.method, *ranked[:1]}
        and row.verdict in ("better", "worse")
        for row in _rows(folder, "comparisons", wanted, "method versus verdict").itertuples()
    )
    return Standing(
        card, analysis, background, {name: scores[name] for name in ranked}, significant
    )


def _rows(folder: Path, stem: str, wanted: dict[str, str], needed: str = "") -> pd.DataFrame:
    """Empty where the file is gone, or is no longer as it was written: a model needs neither."""
    try:
        table = read_csv(folder / f"{stem}.csv")
        rows = table[(table[list(wanted)] == list(wanted.values())).all(axis=1)]
        return rows[needed.split()] if needed else rows
    except (OSError, KeyError, ValueError, StopIteration):
        return pd.DataFrame()


def _ends(estimate: Estimate) -> np.ndarray:
    return np.array([estimate.low, estimate.high], float)


def _apart(one: Estimate, other: Estimate) -> bool:
    (low, high), (other_low, other_high) = _ends(one), _ends(other)
    return bool(high < other_low or other_high < low)
