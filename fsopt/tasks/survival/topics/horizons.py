"""Whether the survival at each horizon can be trusted, and what acting on it would gain."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.marks import (
    REFERENCE,
    draw_lines,
    drawn_methods,
    foremost,
    line_keys,
    line_style,
)
from fsopt.results.report.figures.sheet import Drawing, Sheet
from fsopt.results.report.study import Score
from fsopt.results.report.tables.exhibit import Exhibit, Rows, over_datasets
from fsopt.results.report.tables.scores import mean_and_interval
from fsopt.results.report.topic import Section, Topic
from fsopt.results.report.words import sentences
from fsopt.tasks.common.reporting.chance import beats_chance
from fsopt.tasks.common.reporting.decision_curve import frame_decisions
from fsopt.tasks.survival.horizons import written
from fsopt.wording import listed

_MOST_LINES, _MOST_PANELS = 3, 4
_COLUMNS = {
    "observed_risk": "Observed risk",
    "observed_to_expected": "Observed / predicted",
    "auc": "AUC",
    "brier": "Brier score",
}
Keys = list[tuple[Artist, str]]
Panels = dict[str, dict[int, pd.DataFrame]]
"""By title, and then by the style of each method's line."""


class Horizons(Topic):
    section, order = Section.TRUST, -1

    def tables(self) -> Iterator[Exhibit]:
        note = (
            "Mean (95% interval), on held-out rows and allowing for censoring. The observed risk "
            "of the event by the horizon is Kaplan and Meier's; a ratio above 1 means that the "
            "predicted risks are too low. AUC sets those with the event by then against those "
            "without. The Brier score is the mean squared error of the predicted risks."
        )
        header, title = ["Method", "Horizon", *_COLUMNS.values()], "Performance at each horizon"
        if len(self.study.rows("horizons")):
            yield over_datasets(self.study, "horizons", title, header, self._rows, note, keys=2)

    def _rows(self, dataset: DatasetInfo) -> Rows:
        return [
            [method, horizon, *(mean_and_interval(scores[name]) for name in _COLUMNS)]
            for method in self.study.scored(dataset.name)
            for horizon, scores in self._scores(dataset, method).items()
        ]

    def _scores(self, dataset: DatasetInfo, method: str) -> dict[str, dict[str, Score]]:
        found: dict[str, dict[str, Score]] = {}
        for row in self.study.records("horizons", dataset.name, method):
            score = Score(row.mean, ci_low=row.ci_low, ci_high=row.ci_high)
            found.setdefault(f"{row.time_column} = {written(row.horizon)}", {})[row.metric] = score
        return found

    def _faults(self, dataset: DatasetInfo, best: str) -> str:
        """What is wrong with the risks of the event."""
        slope = self._slope(dataset, best)
        checks = {"too extreme": slope.ci_high < 1, "too close to each other": slope.ci_low > 1}
        faults = [fault for fault, found in checks.items() if found]
        for horizon, scores in self._scores(dataset, best).items():
            ratio = scores["observed_to_expected"]
            if ratio.ci_low > 1 or ratio.ci_high < 1:
                faults.append(f"too {'low' if ratio.mean > 1 else 'high'} at {horizon}")
        return listed(faults)

    def _slope(self, dataset: DatasetInfo, best: str) -> Score:
        """It says nothing of a model that does not beat chance."""
        predicts = beats_chance(self.study, dataset, best, "c_index")
        return self.study.score(dataset.name, best, "calibration_slope") if predicts else Score()

    def summary(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        if faults := self._faults(dataset, best):
            yield f"The predicted risks of the event are {faults}."
        elif not math.isnan(self._slope(dataset, best).ci_low):
            yield "The predicted risks do not clearly depart from the observed ones."

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        name, slope = self.study.called(best), self._slope(dataset, best)
        if not math.isnan(slope.ci_low):
            yield (
                f"On held-out rows, the risks of {name} have a calibration slope of "
                f"{mean_and_interval(slope)}, where true risks have 1."
            )
        if faults := self._faults(dataset, best):
            yield f"The risks that {name} gives are {faults}, so do not read them as they stand."

    def methods(self) -> Iterator[str]:
        yield (
            "Harrell's C-index, Uno's C and each horizon's AUC were computed within each test fold "
            "and averaged. Uno's C and the integrated Brier score run to the last horizon. They "
            "and AUC allow for censoring by inverse probability weights, from a Kaplan-Meier "
            "estimate on each seed's held-out rows. Competing risks were not modelled."
        )
        if not self.study.manifest.spec.get("calibrate"):
            yield "Survival came from Breslow's baseline hazard in the training rows."
            return
        yield (
            "Risks became survival through a shrinkage factor and a baseline hazard that were "
            "fitted to held-out risks of other rows: those of the other folds, or of five inner "
            "repeats of the whole method where there is no cross-validation. Final models were "
            "scaled on all such risks."
        )

    def figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        study = self.study
        drawn = drawn_methods(study, dataset)
        methods = foremost(drawn, study.ranked(dataset.name, study.headline), _MOST_LINES)
        some = f"Of {len(drawn)} methods, the first and the best." if drawn != methods else ""
        for table, title, draw in _FIGURES:
            if panels := self._panels(table, dataset, methods):
                shown = dict(list(panels.items())[-_MOST_PANELS:])
                keys = line_keys(methods, [study.styles[method] for method in methods])
                sheet, caption = draw(dataset, shown, keys)
                rest = f"Earlier horizons are in {table}.csv." if len(shown) < len(panels) else ""
                name = study.stem(table, dataset.name)
                yield sheet.finish(name, title, sentences(caption, some, rest))

    def _panels(self, table: str, dataset: DatasetInfo, methods: list[str]) -> Panels:
        panels: Panels = {}
        for method in methods:
            style = self.study.styles[method]
            if len(rows := self.study.rows(table, dataset.name, method)):
                column = self.study.records("horizons", dataset.name, method)[0].time_column
                for horizon in rows["horizon"].unique():
                    title = f"By {column} = {written(horizon)}"
                    panels.setdefault(title, {})[style] = rows[rows["horizon"] == horizon]
        return panels


def _calibration(dataset: DatasetInfo, panels: Panels, keys: Keys) -> tuple[Sheet, str]:
    x, y = "Predicted risk of the event", "Observed risk"
    sheet = Sheet([dataset], list(panels), x=x, y=y, aspect=0.9, legend=keys)
    for panel, found in zip(sheet.panels, panels.values(), strict=True):
        top = 0.01
        for style, rows in found.items():
            values = rows[["probability", "observed", "ci_low", "ci_high"]].to_numpy(float).T
            predicted, observed, low, high = values
            panel.plot(predicted, observed, **line_style(style))
            panel.vlines(predicted, low, high, line_style(style)["color"], lw=0.6, alpha=0.6)
            top = max(top, min(1.05 * np.nanmax(values), 1))
        panel.plot([0, 1], [0, 1], **REFERENCE)
        panel.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    return sheet, (
        "Held-out rows in groups of equal size, by their predicted risk, with each group's "
        "Kaplan-Meier risk and its 95% interval. True risks lie on the diagonal."
    )


def _decision(dataset: DatasetInfo, panels: Panels, keys: Keys) -> tuple[Sheet, str]:
    x, y = "Risk threshold", "Net benefit"
    sheet = Sheet([dataset], list(panels), x=x, y=y, legend=keys)
    for panel, found in zip(sheet.panels, panels.values(), strict=True):
        curves = {
            style: (
                rows["threshold"].to_numpy(),
                np.tile(rows["net_benefit"].to_numpy(float), (3, 1)),
            )
            for style, rows in found.items()
        }
        draw_lines(panel, curves, linear=True)
        frame_decisions(panel, found.values())
    return sheet, (
        "Events caught for each subject, less needless actions weighted by the odds of the "
        "threshold. A model helps where it lies above both acting on everyone (grey) and on no one "
        "(dashed)."
    )


_FIGURES = (
    ("calibration", "Calibration at each horizon", _calibration),
    ("decision_curve", "Decision curve at each horizon", _decision),
)

TOPICS = (Horizons,)
