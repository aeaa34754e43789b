"""The figures of the report."""

from fsopt.results.report.figures.sheet import Drawing
from fsopt.results.report.study import Study


def all_figures(study: Study) -> list[Drawing]:
    return []
