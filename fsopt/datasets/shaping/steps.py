"""The steps that change the table once its files are read and joined, in their order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.identifiers import numeric_identifiers
from fsopt.datasets.cells.messages import notes_naming
from fsopt.datasets.cells.partitions import first_rows
from fsopt.datasets.cells.subject_names import subject_by_name
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.gathering import present
from fsopt.datasets.shaping.recoding import recode
from fsopt.datasets.shaping.visits import one_row_each, order_visits
from fsopt.datasets.shaping.written_once import (
    REDCAP_COLUMNS,
    columns_written_once,
    refuse_ids_restarting,
    spread,
    subject_codes,
)
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.errors import InputError
from fsopt.wording import quoted

_SPREAD = "Written on each subject's first row only, and applied to its other rows: {}."
_FORMS = "Left out as REDCap's record of its forms: {}. `keep:` makes one a feature."
_COUNTERS = "Left out as identifiers or the order of visits: {}. `keep:` makes one a feature."


def _outcome_columns(grid: Grid, spec: DatasetSpec) -> list[int]:
    if spec.target is None:
        return []
    time = [grid.find(spec.time, "time")] if spec.time else []
    return [grid.find(spec.target.column, "target"), *time]


def _set_aside(shaped: Shaped, spec: DatasetSpec, names: Sequence[str], note: str) -> Shaped:
    grid = shaped.grid
    decided = {*present(grid, [*spec.keep, *spec.features, *spec.drop])}
    names = [grid.names[j] for j in present(grid, names) if j not in decided]
    names = [name for name in dict.fromkeys(names) if name not in grid.annotations]
    return shaped.with_grid(grid.annotating(names), *notes_naming({note: names}))


def _with_spread(shaped: Shaped, grid: Grid, columns: Sequence[int], ids: int) -> Shaped:
    names = [grid.names[column] for column in columns]
    told = [grid.names[column] for column in columns if column != ids]
    return replace(shaped.with_grid(grid, *notes_naming({_SPREAD: told})), once=tuple(names))


def _share_values(shaped: Shaped, spec: DatasetSpec, subject: Part | None) -> Shaped:
    """For a table that keeps a row for each visit."""
    shaped = _set_aside(shaped, spec, REDCAP_COLUMNS, _FORMS)
    grid = shaped.grid
    if subject is None:
        return shaped
    try:
        subjects = subject_codes(grid, subject)
    except InputError:
        # Ids that cannot be read are reported with the subjects, once rows with no target are gone.
        return shaped
    # Ids that come round again may be a count that restarts in each class.
    if not spec.groups and (np.diff(subjects) < 0).any():
        return shaped
    ids = grid.find(subject.column, "groups")
    columns = [j for j in columns_written_once(grid, subjects, first_rows(subjects)) if j != ids]
    outcome = _outcome_columns(grid, spec)
    # Follow-up runs from the first row, and later visits would count it again.
    if not columns or (spec.time and outcome[0] in columns):
        return shaped
    return _with_spread(shaped, spread(grid, subjects, columns, outcome), columns, ids)


def reduce_visits(
    shaped: Shaped, spec: DatasetSpec, once: Sequence[str] | None = None
) -> tuple[Shaped, np.ndarray]:
    """One row for each subject, and which subjects had no visit before their outcome.

    `once` names the columns written once. They are found, unless it is given.
    """
    assert spec.groups
    assert spec.per_subject
    grid = shaped.grid
    subjects, ids = subject_codes(grid, spec.groups), grid.find(spec.groups.column, "groups")
    if spec.studies:
        refuse_ids_restarting(grid, subjects, spec.studies)
    order, counters = spec.per_subject.order, numeric_identifiers(grid)
    counting = set(counters).difference(present(grid, [order or ""]))
    visits = order_visits(grid.without(counting), subjects, spec.per_subject)
    outcome = _outcome_columns(grid, spec)
    if once is None:
        found = {j for rows in visits.openings for j in columns_written_once(grid, subjects, rows)}
    else:
        found = set(present(grid, once))
    columns = sorted(found - set(outcome))
    shaped = _with_spread(shaped, spread(grid, subjects, [*{*columns, ids}]), columns, ids)
    aside = [grid.names[j] for j in sorted(counters) if j not in (ids, *outcome)]
    aside += [*filter(None, [order]), *REDCAP_COLUMNS]
    shaped = _set_aside(shaped, spec, aside, _COUNTERS)
    categories = [*spec.categories, *shaped.declared.categorical, *spec.role_columns]
    return one_row_each(shaped, visits, spec, outcome, [ids, *counters, *present(grid, categories)])


def with_source_keys(spec: DatasetSpec, shaped: Shaped) -> DatasetSpec:
    """The spec with the keys that its sources supply."""
    if spec.sources:
        # Each source has put its own into columns that all share, which the defaults name.
        groups = False if spec.groups is False else None
        own = {"sources": spec.entries, "target": None, "time": None, "groups": groups}
        spec = spec.model_copy(update=own)
    defaults = dict(shaped.declared.defaults)
    # A source's positive class holds only if that class is still there.
    defaults.pop("positive", None)
    return spec.with_defaults(defaults)


def by_subject(shaped: Shaped, spec: DatasetSpec) -> tuple[Shaped, Part | None]:
    """Recoded, and with each subject's rows joined. Also returns the subjects' column."""
    shaped = shaped.with_grid(recode(shaped.grid, spec.missing, spec.replace))
    subject = subject_by_name(shaped.grid) if spec.groups is None else spec.groups or None
    if not spec.per_subject:
        return _share_values(shaped, spec, subject), subject
    if subject is None:
        raise InputError(
            f"per_subject: it is unclear which column of {shaped.grid.origin} names the subjects. "
            f"Give it as `groups:`, from {quoted(shaped.grid.names, 30)}."
        )
    shaped, too_late = reduce_visits(shaped, spec.model_copy(update={"groups": subject}))
    return shaped.with_grid(shaped.grid.take_rows(~too_late)), subject


def reshape(shaped: Shaped, spec: DatasetSpec) -> Shaped:
    """The rows that `Table.samples` counts, for a spec as it was written."""
    return by_subject(shaped, with_source_keys(spec, shaped))[0]
