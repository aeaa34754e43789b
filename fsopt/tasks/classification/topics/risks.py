"""Whether the probabilities can be trusted, and what acting on them would gain."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.marks import (
    REFERENCE,
    Curve,
    drawn_methods,
    foremost,
    line_sheet,
)
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.tables import scores
from fsopt.results.report.tables.exhibit import Exhibit
from fsopt.results.report.topic import Section, Topic
from fsopt.results.report.words import sentences
from fsopt.tasks.classification.threshold import rule_for, wording
from fsopt.tasks.common.reporting.chance import beats_chance
from fsopt.tasks.common.reporting.decision_curve import frame_decisions
from fsopt.wording import listed

_MOST_LINES = 4
_OF_RISKS = ("brier", "calibration_slope", "calibration_intercept", "average_precision")


class Risks(Topic):
    section = Section.TRUST

    def tables(self) -> Iterator[Exhibit]:
        study = self.study
        if study.rows("calibration").empty:
            return
        columns = scores.columns_of(
            map(study.analysis.__getitem__, _OF_RISKS), scores.mean_and_interval
        )
        note = (
            "Mean (95% interval), on held-out rows. The Brier score is the mean squared error of "
            "the probabilities. True risks have a slope of 1 and an intercept of 0; a slope below "
            "1 means that they are too extreme, and an intercept above 0 that they are too low. "
            "The slope says little for a model that does not beat chance."
        )
        table = scores.by_method(study, "calibration", "Calibration of the risks", columns, note)
        # A validation's table of scores holds these too.
        yield replace(table, on_page=not study.frozen)

    def _faults(self, dataset: DatasetInfo, best: str) -> str | None:
        """What is wrong with the risks. None where they cannot be judged."""
        slope, intercept = (self.study.score(dataset.name, best, name) for name in _OF_RISKS[1:3])
        if math.isnan(slope.ci_low) or not beats_chance(self.study, dataset, best, "auc"):
            return None
        checks = {
            "too extreme": slope.ci_high < 1,
            "too close to each other": slope.ci_low > 1,
            "too low": intercept.ci_low > 0,
            "too high": intercept.ci_high < 0,
        }
        return listed(fault for fault, found in checks.items() if found)

    def summary(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        if faults := self._faults(dataset, best):
            yield f"The predicted risks are {faults}."
        elif faults is not None:
            yield "The predicted risks do not clearly depart from the observed ones."

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        if (faults := self._faults(dataset, best)) is None:
            return
        slope, intercept = (self.study.score(dataset.name, best, name) for name in _OF_RISKS[1:3])
        yield (
            f"On held-out rows, the risks of {self.study.called(best)} have a calibration slope of "
            f"{scores.mean_and_interval(slope)} and an intercept of "
            f"{scores.mean_and_interval(intercept)}, where true risks have 1 and 0."
        )
        if faults:
            yield f"They are {faults}, so do not read them as they stand."

    def methods(self) -> Iterator[str]:
        study = self.study
        if study.rows("calibration").empty:
            return
        yield (
            "Outputs became probabilities by Platt's scaling, which was fitted to held-out outputs "
            "of other rows: those of the other folds, or of five inner repeats of the whole method "
            "where there is no cross-validation. Final models were scaled on all such outputs."
        )
        rules = dict.fromkeys(
            wording(rule_for(study.manifest.spec, dataset, method), len(dataset.classes))
            for dataset in study.datasets
            for method in study.manifest.methods
        )
        yield f"Classes were assigned by {', or by '.join(rules)}."

    def figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        if found := self._curves("calibration", dataset):
            yield self._calibration(dataset, found)
        if found := self._curves("decision_curve", dataset):
            yield self._decision(dataset, found)
        if dataset.imbalanced and (found := self._curves("precision_recall", dataset)):
            yield self._precision(dataset, found)

    def _curves(self, table: str, dataset: DatasetInfo) -> dict[str, pd.DataFrame]:
        study = self.study
        ranked = study.ranked(dataset.name, study.headline)
        methods = foremost(drawn_methods(study, dataset), ranked, _MOST_LINES)
        return {m: rows for m in methods if len(rows := study.rows(table, dataset.name, m))}

    def _left_out(self, dataset: DatasetInfo, found: dict[str, pd.DataFrame]) -> str:
        methods = len(self.study.scored(dataset.name))
        return f"Of {methods} methods, the first and the best." if methods > len(found) else ""

    def _calibration(self, dataset: DatasetInfo, found: dict[str, pd.DataFrame]) -> Drawing:
        several, left_out = len(dataset.classes) > 2, self._left_out(dataset, found)
        if several:
            ranked = self.study.ranked(dataset.name, self.study.headline)
            method = next(one for one in [*ranked, *found] if one in found)
            found = dict(list(found[method].groupby("class", sort=False))[:12])
            left_out = f"Each class against the rest, for {self.study.called(method)}."
        curves: dict[str, Curve] = {
            name: (rows["probability"].to_numpy(), rows[["ci_low", "observed", "ci_high"]].T.values)
            for name, rows in found.items()
        }
        of = "" if several else f" of {dataset.target} = {dataset.classes[1]}"
        frame: dict[str, Any] = {"x": f"Predicted risk{of}", "y": "Observed share", "aspect": 0.9}
        styles = None if several else self.study.styles
        sheet, banded = line_sheet(dataset, curves, linear=True, styles=styles, **frame)
        top = min(1.1 * max(max(x.max(), y.max()) for x, y in curves.values()), 1)
        for panel in sheet.panels:
            for line in panel.lines:
                line.set_markevery(None)
            panel.plot([0, 1], [0, 1], **REFERENCE)
            panel.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
        caption = sentences(
            "Held-out rows in groups of equal size, by their predicted risk. True risks lie on the "
            "diagonal.",
            "A band is the 95% interval." if banded else "",
            left_out,
        )
        return sheet.finish(self.study.stem("calibration", dataset.name), "Calibration", caption)

    def _decision(self, dataset: DatasetInfo, found: dict[str, pd.DataFrame]) -> Drawing:
        curves = _plain(found, "threshold", "net_benefit")
        sheet, _ = line_sheet(
            dataset,
            curves,
            linear=True,
            styles=self.study.styles,
            x="Risk threshold",
            y="Net benefit",
        )
        frame_decisions(sheet.panels[0], found.values())
        caption = sentences(
            "True positives for each subject, less false positives weighted by the odds of the "
            "threshold. A model helps where it lies above both acting on everyone (grey) and on no "
            "one (dashed).",
            self._left_out(dataset, found),
        )
        name = self.study.stem("decision_curve", dataset.name)
        return sheet.finish(name, "Decision curve", caption)

    def _precision(self, dataset: DatasetInfo, found: dict[str, pd.DataFrame]) -> Drawing:
        frame: dict[str, Any] = {"x": "Recall (sensitivity)", "y": "Precision (PPV)"}
        sheet, _ = line_sheet(
            dataset,
            _plain(found, "recall", "precision"),
            linear=True,
            styles=self.study.styles,
            **frame,
        )
        rows = self.study.rows("predictions", dataset.name, next(iter(found)))
        sheet.panels[0].axhline((rows["actual"] == dataset.classes[1]).mean(), **REFERENCE)
        sheet.panels[0].set(xlim=(0, 1.02), ylim=(0, 1.02))
        caption = sentences(
            self.study.resampling("The held-out rows of all seeds."),
            "The dashed line is the prevalence, which is chance.",
            self._left_out(dataset, found),
        )
        name = self.study.stem("precision_recall", dataset.name)
        return sheet.finish(name, "Precision and recall", caption)


def _plain(found: dict[str, pd.DataFrame], x: str, y: str) -> dict[str, Curve]:
    """Lines with no band."""
    return {m: (rows[x].to_numpy(), np.tile(rows[y], (3, 1))) for m, rows in found.items()}


TOPICS = (Risks,)
