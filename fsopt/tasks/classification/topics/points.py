"""A points score, laid out to be added up by hand."""

from collections.abc import Callable, Iterator
from typing import Any

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.tables.exhibit import Exhibit, Rows, headed, over_datasets
from fsopt.results.report.topic import Section, Topic
from fsopt.results.report.words import percent

_ITEMS_NOTE = (
    "Add the points of every item that holds, and look up the total in the table of risks. A cut "
    "that names no unit is in the unit of the data. A value exactly on a cut is at least that cut, "
    "and is not below it. A missing value scores what the median, or the commonest level, would."
)
_RISKS_NOTE = (
    "The risk is that of the positive class, as the final model gives it. Rows counts the "
    "development rows with each total: where there are few, the risk rests on the other totals."
)
_SHOWN_RISK = 0.001
"""A risk nearer to 0 or 1 would be printed as a certainty."""


class PointsScore(Topic):
    section = Section.MODEL

    def tables(self) -> Iterator[Exhibit]:
        if self.study.rows("points").empty:
            return
        header = ["Method", "Item", "Points", "Points if missing"]
        items = self._rows("points", lambda row: [row.item, f"{row.points}", f"{row.if_missing}"])
        yield over_datasets(self.study, "points", "Points score", header, items, _ITEMS_NOTE, 2)
        header = ["Method", "Total points", "Risk", "Rows", "Predicted"]
        title, risks = "Risk at each total of points", self._rows("point_risks", _risk_cells)
        yield over_datasets(self.study, "point_risks", title, header, risks, _RISKS_NOTE, 2, True)

    def points(self, dataset: DatasetInfo, best: str) -> Iterator[str]:
        items = self.study.records("points", dataset.name, best)
        if items and (risks := self.study.records("point_risks", dataset.name, best)):
            first, last = risks[0], risks[-1]
            yield (
                f"The final model of {self.study.called(best)} is a score that can be added up by "
                f"hand. The risk of {dataset.target} = {dataset.classes[1]} runs from "
                f"{_risk(first.risk)} at a total of {first.total} to {_risk(last.risk)} at "
                f"{last.total}."
            )

    def methods(self) -> Iterator[str]:
        if not self.study.rows("points").empty:
            yield (
                "Points scores were built by a beam search for a sparse logistic model over round "
                "cuts, fitted to outcomes smoothed by a ridge logistic regression on ranks; its "
                "coefficients were then scaled and rounded to whole points, and the outcome was "
                "regressed on the total. Cuts, items and points were chosen again in each split."
            )

    def _rows(self, table: str, cells: Callable[[Any], list[str]]) -> Callable[[DatasetInfo], Rows]:
        def rows_of(dataset: DatasetInfo) -> Rows:
            rows: Rows = []
            for method in self.study.sound:
                records = self.study.records(table, dataset.name, method)
                rows += headed(method, [cells(record) for record in records])
            return rows

        return rows_of


def _risk_cells(row: Any) -> list[str]:
    return [f"{row.total}", _risk(row.risk), f"{row.rows:,}", str(row.predicted)]


def _risk(risk: float) -> str:
    if risk < _SHOWN_RISK:
        return f"<{percent(_SHOWN_RISK)}"
    return f">{percent(1 - _SHOWN_RISK)}" if risk > 1 - _SHOWN_RISK else percent(risk)


TOPICS = (PointsScore,)
