"""shift.csv: each feature in the development rows and in an external cohort."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from fsopt.algorithms.folds import subject_count
from fsopt.algorithms.summaries import Summary
from fsopt.datasets.table import Table
from fsopt.results.analysis import Described, Recipes
from fsopt.results.frames import Block, frame_of, text
from fsopt.tasks.common.scales import judge_scales
from fsopt.tasks.common.tables import categorical_mask

_STATISTICS = ("median", "q1", "q3", "mean", "sd", "missing", "min", "max")
_COHORTS = ("development", "external")
_COLUMNS = [
    *("dataset", "feature", "level"),
    *(f"{name}_{cohort}" for name in _STATISTICS for cohort in _COHORTS),
    *("standardised_difference", "outside_range", "scale", "whole_table"),
]


def shift_table(old: Summary, cohort: Table) -> pd.DataFrame:
    """A row for each number, and for each level of a category, whose mean is its share."""
    X, categorical = cohort.X, categorical_mask(cohort)
    new = Summary.of(X, categorical)
    subjects = subject_count(X, cohort.groups)
    verdict = judge_scales(old, new, X, ~categorical, subjects)
    with np.errstate(all="ignore"):
        outside = ((old.range[0] > X) | (old.range[1] < X)).sum(axis=0) / new.known
    numbers = {
        "feature": text(cohort.features),
        **_beside(_of_numbers(old), _of_numbers(new)),
        "outside_range": outside,
        "scale": verdict.scale,
    }
    blocks = [{name: column[~categorical] for name, column in numbers.items()} | {"level": ""}]
    blocks += _levels(old, new, cohort)
    shared = {"dataset": cohort.name, "whole_table": verdict.whole_table}
    return frame_of((shared | block for block in blocks), _COLUMNS)


def _of_numbers(summary: Summary) -> Block:
    _, q1, median, q3, _ = summary.quantiles
    values = median, q1, q3, summary.mean, summary.sd, summary.missing, *summary.range
    return dict(zip(_STATISTICS, values, strict=True))


def _levels(old: Summary, new: Summary, cohort: Table) -> Iterator[Block]:
    for at, levels in cohort.levels.items():
        sides = []
        for summary in old, new:
            shares = np.full(len(levels), 0 if summary.known[at] > 0 else np.nan, float)
            shares[: len(summary.level_shares)] = summary.level_shares[: len(levels), at]
            spread = np.sqrt(shares * (1 - shares))
            sides.append({"mean": shares, "sd": spread, "missing": summary.missing[at]})
        yield {"feature": cohort.features[at], "level": text(levels), "scale": ""} | _beside(*sides)


def _beside(*sides: Block) -> Block:
    old, new = sides
    with np.errstate(all="ignore"):
        difference = (new["mean"] - old["mean"]) / np.sqrt((old["sd"] ** 2 + new["sd"] ** 2) / 2)
    return {
        f"{name}_{cohort}": values
        for cohort, side in zip(_COHORTS, sides, strict=True)
        for name, values in side.items()
    } | {"standardised_difference": np.where(np.isfinite(difference), difference, np.nan)}


def _against_development(table: Table, external: Table) -> pd.DataFrame:
    return shift_table(Summary.of(table.X, categorical_mask(table)), external)


def _describe(data: Described) -> Recipes:
    if data.external is None:
        return {}
    return {"shift": partial(_against_development, data.table, data.external)}


DESCRIBE = (_describe,)
