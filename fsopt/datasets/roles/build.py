"""The order in which columns get their roles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.identifiers import numeric_identifiers
from fsopt.datasets.roles import wild_cells
from fsopt.datasets.roles.assign import assign_roles
from fsopt.datasets.roles.cautions import reviewer_notes, signs_of_leaks
from fsopt.datasets.roles.counts import log_counts_per_million, scaled_counts
from fsopt.datasets.roles.features import Features, read_outcomes, select_features
from fsopt.datasets.roles.follow_up import FollowUp, read_follow_up, refuse_intervals
from fsopt.datasets.roles.genes import Genes, find_genes
from fsopt.datasets.roles.hindsight import without_hindsight
from fsopt.datasets.roles.normalized import with_normalization
from fsopt.datasets.roles.studies import cohorts_of, external_rows, read_studies
from fsopt.datasets.roles.subjects.find import find_subjects
from fsopt.datasets.roles.subjects.ids import Rows
from fsopt.datasets.roles.subjects.resemblance import Resemblance
from fsopt.datasets.roles.target import encode_classes, read_target
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.table import Layout, Table, TargetHolds
from fsopt.errors import InputError


def _require_features(grid: Grid, spec: DatasetSpec, features: Features, why: list[str]) -> None:
    if not features.columns:
        reason = "The sources share none." if spec.sources and not why else " ".join(why)
        raise InputError(f"{grid.origin} has no column left to use as a feature. {reason}".strip())


def _layout(
    shaped: Shaped, spec: DatasetSpec, target: list[int], units: dict[str, str], genes: list[int]
) -> Layout:
    grid = shaped.grid
    names = {grid.names[column] for column in genes}
    labels = (spec.sources[0] if spec.sources else spec).labels
    return Layout(
        decimal="," if grid.decimal == "," else spec.decimal,
        encoding=spec.encoding,
        missing=spec.missing,
        replace=spec.replace,
        units={shaped.shown.get(name, name): unit for name, unit in units.items()},
        once=shaped.once,
        probes={name: probe for probe, name in shaped.shown.items()},
        features_in_rows=grid.places.turned,
        feature_names=spec.feature_names,
        has_labels=labels is not None,
        labels_id=labels and labels.id,
        header=grid.places.headed,
        width=0 if grid.places.headed else len(grid.names),
        target=() if grid.places.headed else tuple(target),
        genes=len(names - shaped.unshared),
        not_genes=tuple(sorted(set(grid.names) - names | shaped.consumed)) if genes else (),
    )


@dataclass(frozen=True)
class _Target:
    name: str = ""
    y: np.ndarray | None = None
    classes: tuple[str, ...] = ()
    follow_up: FollowUp | None = None
    notes: Sequence[str] = ()


def _encoded(
    shaped: Shaped, spec: DatasetSpec, holds: TargetHolds, column: int, cells: np.ndarray
) -> _Target:
    """`cells` are the target's labels or numbers."""
    name = shaped.grid.names[column]
    if spec.time:
        follow_up = read_follow_up(shaped, spec, column, cells)
        if not holds:
            return _Target(follow_up=follow_up, notes=follow_up.notes)
        return _Target(name, follow_up.events, follow_up=follow_up, notes=follow_up.notes)
    if holds == "numbers":
        return _Target(name, cells)
    y, classes = encode_classes(
        cells, name, spec.positive, shaped.declared.defaults.get("positive")
    )
    merged = f"Classes of {name!r} that differ only in case or spacing were merged."
    return _Target(name, y, classes, notes=[merged] if len(set(cells)) > len(classes) else [])


def _gene_values(
    grid: Grid, features: Features, genes: list[int], library: list[int]
) -> np.ndarray:
    """`library` holds the columns that counts are totalled over, if these are counts."""
    if library:
        return log_counts_per_million(grid, genes, library)
    if genes == features.columns:
        return features.X
    values = grid.matrix(genes)
    for at, column in enumerate(genes):
        if column in grid.words:
            values[:, at] = features.X[:, features.columns.index(column)]
    return values


def give_roles(
    shaped: Shaped, spec: DatasetSpec, holds: TargetHolds, covariates: Collection[str] = ()
) -> tuple[Table, Part | None]:
    """The table, and the `groups` that was found, if any."""
    whole = grid = shaped.grid
    row_numbers = numeric_identifiers(grid)
    chosen, notes = np.ones(len(grid.values), bool), list(shaped.notes)
    has_target = bool(holds or spec.time)
    if has_target or spec.classes:
        cells, chosen, left_out = read_target(grid, spec, holds)
        grid, notes = grid.take_rows(chosen), notes + left_out

    shaped = shaped.with_grid(grid)
    roles = assign_roles(shaped, spec, has_target)
    target = _encoded(shaped, spec, holds, roles.target[0], cells) if has_target else _Target()
    y, follow_up = target.y, target.follow_up
    notes += [*roles.notes, *target.notes]

    features = select_features(grid, roles, row_numbers)
    left_out, suspicions = [], list[str]()
    if follow_up:
        features, left_out, suspicions = without_hindsight(
            grid, features, roles, follow_up.events, ["event"]
        )
    elif y is not None and target.classes:
        features, left_out, suspicions = without_hindsight(
            grid, features, roles, y, [target.name, *target.classes]
        )
    elif y is not None:
        notes += wild_cells.about_target(grid, y, roles.target[0])
    _require_features(grid, spec, features, features.notes + left_out)
    notes += features.notes + left_out

    studies, study_names = read_studies(grid, spec.studies)
    cohorts = cohorts_of(grid, studies)
    rows = Rows(whole, chosen, cohorts, Resemblance(features.X, features.columns, y, cohorts))
    subjects = find_subjects(rows, spec, roles, features, len(target.classes), splits=y is not None)
    if follow_up:
        refuse_intervals(grid, follow_up, subjects.groups)
    features = features.without({ids.column for ids in subjects.ids} - roles.asked_for)
    _require_features(grid, spec, features, subjects.notes)

    X, counts, genes, library = features.X, None, Genes([], []), list[int]()
    if spec.counts or spec.normalize:
        unused = set(row_numbers).difference(features.columns)
        genes = find_genes(shaped, spec, roles, features, covariates, unused)
    if spec.counts:
        numeric = set(roles.free).difference(grid.words, row_numbers, genes.covariates)
        library = sorted(numeric.union(genes.columns))
        X, counts = scaled_counts(grid, features, genes.covariates, library)
    else:
        notes += wild_cells.about_features(grid, X, features.columns, features.levels)
    names = [grid.names[column] for column in features.columns]
    table = Table(
        name=spec.title,
        X=X,
        features=tuple(shaped.shown.get(name, name) for name in names),
        levels=features.levels,
        samples=np.flatnonzero(chosen) + 1,
        target=target.name,
        y=y,
        classes=target.classes,
        time=follow_up.time if follow_up else "",
        times=follow_up.times if follow_up else None,
        event=follow_up.event if follow_up else "",
        events=follow_up.events if follow_up else None,
        groups=subjects.groups,
        studies=studies,
        study_names=tuple(study_names),
        external=external_rows(shaped, features.columns, subjects.groups) if spec.test else None,
        counts=counts,
        outcomes=read_outcomes(grid, roles.outcomes, roles.categories),
        simulated=spec.is_simulated,
        source=shaped.source,
        layout=_layout(shaped, spec, roles.target, features.units, library),
    )
    markers, giveaways = signs_of_leaks(table)
    notes += [*subjects.notes, *markers, *reviewer_notes(table)]
    suspicions += [*shaped.suspicions, *subjects.suspicions, *giveaways]
    table = replace(table, notes=tuple(notes), suspicions=tuple(suspicions))
    if spec.normalize:
        values = _gene_values(grid, features, genes.columns, library)
        shown = [shaped.shown.get(grid.names[j], grid.names[j]) for j in genes.columns]
        table = with_normalization(table, grid, spec, values, shown)
    return table, subjects.key
