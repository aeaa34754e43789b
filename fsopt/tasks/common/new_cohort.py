"""A new labelled cohort: its rows as the model reads them, its outcome and its subjects."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.labels import labels_of, refuse_gaps
from fsopt.datasets.cells.values import code
from fsopt.datasets.load import build_table
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.recoding import recode
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.errors import InputError, choices
from fsopt.results.model_file import Card
from fsopt.wording import counted, quoted


@dataclass(frozen=True)
class Outcome:
    known: np.ndarray
    """True for the rows that have one."""
    actual: np.ndarray
    """Theirs, as a job's record holds it."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Cohort:
    """The columns of a cohort, beside what the model's study said of its own."""

    shaped: Shaped
    specs: Sequence[DatasetSpec]
    """The study's dataset, after each of its sources."""
    target: Part
    classes: Sequence[str]
    """The model's, by code."""
    time: str
    """The column of follow-up times, where the model has one."""
    last_horizon: float

    @property
    def grid(self) -> Grid:
        return self.shaped.grid


OutcomeReader = Callable[[Cohort], Outcome]


def read_cohort(
    shaped: Shaped,
    spec: DatasetSpec,
    card: Card,
    *,
    target: str | None,
    time: str,
    last_horizon: float,
) -> Cohort:
    """`target` is the outcome's column here, if it has another name than in training."""
    specs = [*spec.sources, spec]
    parts = [one.target for one in specs if one.target]
    grid = recode(shaped.grid, card.layout.missing, card.layout.replace)
    features, others = card.features, [name for name in grid.names if name not in card.features]
    usual = [card.target, *(part.column for part in parts)]
    if target:
        column = grid.names[grid.find(target, "--target")]
    elif present := [name for name in usual if grid.named(name) is not None]:
        column = present[0]
    else:
        raise InputError(
            f"{grid.origin} lacks the outcome, {card.target!r}. Name its column with --target, or "
            f"a file that holds it with --labels. {choices(card.target, others)}"
        )
    if grid.named(column) in map(grid.named, features):
        raise InputError(f"--target: {column!r} is one of the model's features. Name the outcome.")
    if time and grid.named(time) is None:
        raise InputError(
            f"{grid.origin} lacks the follow-up time, {time!r}. Name its column with --time. "
            f"{choices(time, others)}"
        )
    if time and grid.named(time) in map(grid.named, features):
        raise InputError(f"--time: {time!r} is one of the model's features. Name the follow-up.")
    alike = [part for part in parts if part.column == column] or parts
    return Cohort(
        shaped=shaped.with_grid(grid),
        specs=specs,
        target=Part(column=column, pattern=alike[0].pattern if alike else None),
        classes=card.classes,
        time=time,
        last_horizon=last_horizon,
    )


def read_subjects(
    cohort: Cohort, known: np.ndarray, features: Sequence[str], column: str | None
) -> tuple[np.ndarray | None, str]:
    """Each row's subject, if rows share one, and a note. `column` names them, where given."""
    grid = cohort.grid.take_rows(known)
    parts = [spec.groups for spec in cohort.specs if spec.groups]
    present = [part for part in parts if grid.named(part.column) is not None]
    key = "--groups" if column else "groups"
    if column:
        present = [part for part in present if part.column == column] or [Part(column=column)]
    groups: np.ndarray | None
    found: Part | None
    if present:
        labels = labels_of(grid, present[0], key)
        refuse_gaps(grid, present[0], key, labels)
        groups, found = code(labels)[0], present[0]
    elif cohort.specs[-1].groups is False:
        return None, ""
    else:
        outcome = filter(None, [cohort.target.column, cohort.time])
        others = grid.without([grid.find(name, "target") for name in outcome])
        groups, found = _found_subjects(cohort.shaped.with_grid(others), features)
    if groups is None:
        return None, ""
    basis = quoted([found.column]) if found else "their ids or copied rows"
    subjects = counted(len(np.unique(groups)), "subject")
    return groups, f"The rows come from {subjects}, going by {basis}. The intervals allow for that."


def _found_subjects(
    shaped: Shaped, features: Sequence[str]
) -> tuple[np.ndarray | None, Part | None]:
    """By the search that a study makes."""
    # A cohort need not pass as a study's table: all its features may be constant, for one.
    with suppress(InputError):
        spec = DatasetSpec(path=shaped.grid.origin, features=tuple(features))
        table, key = build_table(shaped, spec, None)
        return table.groups, key
    return None, None
