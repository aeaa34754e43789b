"""The figures of the report."""

from collections.abc import Iterator

from fsopt.results.report.figures import across, data, predictions, scores, search
from fsopt.results.report.figures.sheet import Drawing, house_style
from fsopt.results.report.study import MOST_DRAWN_DATASETS, Study


def all_figures(study: Study) -> list[Drawing]:
    with house_style():
        return list(_figures(study))


def _figures(study: Study) -> Iterator[Drawing]:
    yield from across.figures(study)
    if study.task == "functions" and len(study.datasets) > 1:
        return
    for dataset in study.datasets[:MOST_DRAWN_DATASETS]:
        for part in scores, predictions, search, data:
            yield from part.figures(study, dataset)
