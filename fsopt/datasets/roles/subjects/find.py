"""Which rows stay on one side of every split: those of one subject, and copies."""

from dataclasses import dataclass, field

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.labels import labels_of, refuse_gaps
from fsopt.datasets.cells.names import is_id_name
from fsopt.datasets.cells.partitions import combined, count, merged, pairs_within
from fsopt.datasets.cells.subject_names import EDGE_COLUMNS
from fsopt.datasets.roles.assign import Roles
from fsopt.datasets.roles.features import Features
from fsopt.datasets.roles.subjects.copies import equal_rows, find_copies
from fsopt.datasets.roles.subjects.ids import Ids, Rows
from fsopt.datasets.roles.subjects.search import Search, search_subjects
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.errors import InputError
from fsopt.wording import counted


class UnclearSubjectsError(InputError):
    def __init__(self, origin: str, candidates: list[Ids]) -> None:
        self.choices = " or ".join(
            f"`groups: {ids.key}` ({counted(count(ids.codes), 'subject')})" for ids in candidates
        )
        super().__init__(
            f"groups: some rows of {origin} seem to share a subject, and it is unclear which "
            "column names it. A subject on both sides of a split makes results too good. Add to "
            f"the dataset {self.choices}, or `groups: false` if every row is another subject."
        )


@dataclass
class Subjects:
    groups: np.ndarray | None = None
    ids: list[Ids] = field(default_factory=list)
    """The columns that were found to name the subjects."""
    notes: list[str] = field(default_factory=list)
    suspicions: list[str] = field(default_factory=list)

    @property
    def key(self) -> Part | None:
        """The `groups` that would say what was found, if one can."""
        return self.ids[0].part if len(self.ids) == 1 and all(self.ids[0].labels) else None


def _columns_to_search(grid: Grid, roles: Roles, features: Features) -> list[int]:
    width = len(grid.names)
    edges = (
        [] if grid.places.turned else [*range(EDGE_COLUMNS), *range(width - EDGE_COLUMNS, width)]
    )
    annotations = [grid.positions[name] for name in grid.annotations if name in grid.positions]
    named = [column for column in roles.unused if is_id_name(grid.names[column])]
    columns = {*edges, *annotations, *named, *features.identifiers}
    return sorted(columns & {*roles.unused, *roles.free})


def _given(rows: Rows, part: Part) -> Ids:
    column = rows.grid.find(part.column, "groups")
    ids = rows.ids(part, column, labels_of(rows.grid, part, "groups"))
    refuse_gaps(rows.grid.take_rows(rows.chosen), part, "groups", ids.labels)
    return ids


def _about_copies(grid: Grid, copies: np.ndarray, subjects: np.ndarray) -> str | None:
    """Copies that the subjects do not already hold together."""
    first, second = pairs_within(copies)
    apart = np.flatnonzero(subjects[first] != subjects[second])
    if not len(apart):
        return None
    one, other = (grid.places.row_name(rows[apart[0]]) for rows in (first, second))
    return (
        f"Copies of another row, exact or nearly so: {counted(len(apart), 'row')} "
        f"({other} repeats {one})."
    )


def _opted_out(search: Search, about_copies: str | None) -> list[str]:
    doubts = [
        f"{ids.title[0].upper()}{ids.title[1:]} sorts the rows into "
        f"{counted(count(ids.codes), 'likely subject')}."
        for ids in (search.found or search.unclear)[:1]
    ]
    warning = "`groups: false` lets related rows fall on both sides of a split."
    return [f"{warning} {doubt}" for doubt in [*doubts, about_copies] if doubt]


def find_subjects(
    rows: Rows, spec: DatasetSpec, roles: Roles, features: Features, classes: int, splits: bool
) -> Subjects:
    """`splits` is false for a task that holds no rows out, where nothing can leak."""
    if spec.groups is False and not splits:
        return Subjects()
    # The grid only names rows here, so its columns need no copy.
    grid, X = rows.grid.take_columns([]).take_rows(rows.chosen), features.X
    copies, result = find_copies(X, rows.cohorts), Subjects()
    if spec.groups:
        given = _given(rows, spec.groups)
        search, result.notes = Search(given.codes), [f"groups: {text}" for text in given.remarks]
    else:
        columns = _columns_to_search(rows.grid, roles, features)
        # Exact copies share every value, and so would make any column look like an id.
        exact = combined(copies, equal_rows(X)) if count(copies) < len(X) else copies
        search = search_subjects(rows, columns, set(features.columns), exact, classes)
    about_copies = _about_copies(grid, copies, search.codes)
    if spec.groups is False:
        return Subjects(suspicions=_opted_out(search, about_copies))
    if search.unclear and splits:
        raise UnclearSubjectsError(grid.origin, search.unclear)

    result.ids = search.found
    if search.found:
        titles = " and ".join(ids.title for ids in search.found)
        remarks = dict.fromkeys(text for ids in search.found for text in ids.remarks)
        decided = (
            f"The {len(X):,} rows come from {counted(count(search.codes), 'subject')}, going by "
            f"{titles}. Each subject stays on one side of every split."
        )
        advice = "`groups:` names another column, and `groups: false` says that there is none."
        result.notes.append(" ".join([decided, *remarks, advice]))
    if about_copies:
        result.notes.append(
            f"{about_copies} They count as one subject, and stay on one side of every split."
        )
    if spec.groups or search.found or about_copies:
        result.groups = merged(search.codes, copies)
    if splits:
        result.suspicions = [
            f"Rows that share {ids.title} resemble each other and have the same target, so a "
            f"model can score by recognising them. `groups: {ids.key}` keeps them together."
            for ids in search.clustered[:1]
        ]
    return result
