"""The tables of the report, in the order that a paper gives them."""

from fsopt.results.report.study import Study
from fsopt.results.report.tables import data, scores, selection, tests
from fsopt.results.report.tables.table import Table


def all_tables(study: Study) -> list[Table]:
    parts = [scores.tables, tests.tables, selection.tables, data.tables, scores.timings]
    return [table for part in parts for table in part(study) if any(table.groups)]
