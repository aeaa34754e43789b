"""cohort.csv: who was studied. A subject counts once, by the mean of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fsopt.datasets.table import Column, Table
from fsopt.results.frames import Block, frame_of, text
from fsopt.results.metrics import ratio
from fsopt.results.statistics.groups import MOST_LEVELS, quartiles, unit_means, unit_shares
from fsopt.tasks.common.tables import subject_codes

_COLUMNS = (
    "dataset method cohort group role feature level rows subjects n missing_rows median q1 q3 "
    "count share"
)


def first_table(
    development: Table, external: Table | None, features: Sequence[int], method: str = ""
) -> pd.DataFrame:
    """`method` marks features that are described because its panel holds them."""
    tables = {"development": development} | ({"validation": external} if external else {})
    blocks: list[Block] = []
    for role in ["feature"] if method else ["outcome", "feature"]:
        columns = [
            _outcomes(table) if role == "outcome" else _features(table, features)
            for table in tables.values()
        ]
        # Judged on both cohorts, so that each shows a column in the same way.
        flags = np.all([[_is_flag(column) for column in own] for own in columns], axis=0)
        for (cohort, table), own in zip(tables.items(), columns, strict=True):
            keys = {"dataset": development.name, "method": method, "cohort": cohort, "role": role}
            subject = subject_codes(table)
            for group, rows in _groups(table, by_class=role == "feature"):
                part = [replace(column, values=column.values[rows]) for column in own]
                blocks += [
                    keys | {"group": group} | block
                    for block in _summaries(part, flags, subject[rows])
                ]
    return frame_of(blocks, _COLUMNS.split())


def _outcomes(table: Table) -> list[Column]:
    assert table.y is not None
    if table.times is not None:
        status = Column(table.target, table.y.astype(float), ("censored", "event"))
        return [status, Column(table.time, table.times)]
    return [Column(table.target, table.y.astype(float), table.classes)]


def _features(table: Table, features: Sequence[int]) -> list[Column]:
    # Each column is read several times, which is quicker once its values lie side by side.
    columns = zip(features, np.ascontiguousarray(table.X.T[list(features)]), strict=True)
    return [Column(table.features[at], values, table.levels.get(at, ())) for at, values in columns]


def _is_flag(column: Column) -> bool:
    values = column.values
    return not column.levels and bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _groups(table: Table, by_class: bool) -> Iterator[tuple[str, np.ndarray | slice]]:
    yield "", slice(None)
    for code, name in enumerate(table.classes if by_class else ()):
        if len(rows := np.flatnonzero(table.y == code)):
            yield name, rows


def _summaries(columns: list[Column], flags: np.ndarray, subject: np.ndarray) -> Iterator[Block]:
    subjects, unit = np.unique(subject, return_inverse=True)
    sizes = {"rows": len(unit), "subjects": len(subjects)}
    if numeric := [at for at, column in enumerate(columns) if not column.levels]:
        X, flag = np.array([columns[at].values for at in numeric]).T, flags[numeric]
        means = X if len(subjects) == len(X) else unit_means(X, unit)
        n = np.count_nonzero(~np.isnan(means), axis=0)
        q1, median, q3 = np.where(flag, np.nan, quartiles(means))
        count = np.where(flag, np.nansum(means, axis=0), np.nan)
        yield sizes | {
            "feature": text(columns[at].name for at in numeric),
            "level": text("1" if one else "" for one in flag),
            "n": n,
            "missing_rows": np.isnan(X).sum(axis=0),
            "median": median,
            "q1": q1,
            "q3": q3,
            "count": count.round(6),
            "share": ratio(count, n),
        }
    for column in columns:
        if column.levels:
            yield sizes | _category(column, unit)


def _category(column: Column, unit: np.ndarray) -> Block:
    known = ~np.isnan(column.values)
    n = np.count_nonzero(np.bincount(unit[known]))
    block = {"feature": column.name, "level": "", "n": n, "missing_rows": len(unit) - known.sum()}
    if len(column.levels) > MOST_LEVELS:
        return block
    count = unit_shares(column.values, len(column.levels), unit).sum(axis=0)
    share = ratio(count, np.array(n))
    return block | {"level": text(column.levels), "count": count.round(6), "share": share}
