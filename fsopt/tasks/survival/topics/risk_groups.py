"""How the rows that were given a low, a middle and a high risk went on to fare."""

from collections.abc import Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.topic import Section, Topic
from fsopt.results.report.words import sentences
from fsopt.tasks.common.survival_curves import survival_sheet
from fsopt.tasks.survival.prognosis import GROUPS

_STYLES = dict(zip(GROUPS, (0, 5, 1), strict=True))
"""Blue, black and orange."""


class RiskGroups(Topic):
    section = Section.ANSWER

    def figures(self, dataset: DatasetInfo) -> Iterator[Drawing]:
        study = self.study
        for method in study.ranked(dataset.name, study.headline)[:1]:
            if (rows := study.rows("kaplan_meier", dataset.name, method)).empty:
                return
            found = [group for group in GROUPS if (rows["group"] == group).any()]
            curves = {f"{group.capitalize()} risk": rows[rows["group"] == group] for group in found}
            sheet, band = survival_sheet(dataset, curves, [_STYLES[group] for group in found])
            caption = sentences(
                "Kaplan-Meier curves of rows that the model never saw, in groups that were cut at "
                "the thirds of the training rows' risks.",
                band,
                "They are the held-out rows of one seed.",
            )
            name = study.stem("kaplan_meier", dataset.name)
            yield sheet.finish(name, f"Survival in the risk groups of {method}", caption)


TOPICS = (RiskGroups,)
