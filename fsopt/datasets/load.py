"""From a `dataset:` mapping to the table that a task receives."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fsopt.datasets import target as targets
from fsopt.datasets import wild_cells
from fsopt.datasets.builtin import BUILTINS
from fsopt.datasets.cautions import reviewer_notes, signs_of_leaks
from fsopt.datasets.cells import label_key
from fsopt.datasets.features import (
    Features,
    log_counts_per_million,
    read_column,
    refuse_infinity,
    select_features,
    stray_error,
)
from fsopt.datasets.frame import Frame, notes_naming
from fsopt.datasets.hindsight import filled_by_class, follow_up_times
from fsopt.datasets.identifiers import numeric_identifiers
from fsopt.datasets.layouts import recode
from fsopt.datasets.partitions import renumbered
from fsopt.datasets.resemblance import Resemblance
from fsopt.datasets.roles import Roles, assign_roles
from fsopt.datasets.sources import read_frame
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.subject_ids import Rows
from fsopt.datasets.subjects import find_subjects
from fsopt.datasets.table import Column, Layout, Table, TargetHolds
from fsopt.errors import InputError
from fsopt.wording import counted, quoted


def load_table(spec: DatasetSpec, holds: TargetHolds, folder: Path) -> Table:
    """Paths are relative to `folder`."""
    return build_table(read_frame(spec, folder), spec, holds)[0]


def _studies(frame: Frame, part: Part | None) -> tuple[np.ndarray | None, list[str]]:
    if part is None:
        return None, []
    labels = targets.labels_of(frame, part, "studies")
    targets.refuse_gaps(frame, part, "studies", labels)
    first: dict[str, tuple[int, str]] = {}
    codes = {
        label: first.setdefault(label_key(label), (len(first), label))[0]
        for label in dict.fromkeys(labels)
    }
    return np.array([codes[label] for label in labels]), [label for _, label in first.values()]


def _target(
    frame: Frame, spec: DatasetSpec, holds: TargetHolds
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The target's labels or numbers, which rows have one, and notes on the others."""
    if spec.target is None:
        hint = f"one of {quoted(sorted(frame.aside) or frame.names, 30)}"
        hint = hint if frame.headed else "a position, such as -1 for the last column"
        raise InputError(f"target: name the column of {frame.origin} to predict: {hint}.")
    name = frame.names[frame.find(spec.target.column, "target")]
    if holds == "numbers":
        if spec.classes or spec.positive:
            raise InputError("`classes:` and `positive:` are for classification. Remove them.")
        y = targets.regression_target(frame, spec.target)
        known = chosen = ~np.isnan(y)
    else:
        labels = targets.class_labels(frame, spec.target)
        if not spec.classes:
            targets.refuse_continuous(labels, name)
        y = targets.merge_classes(labels, spec.classes, name)
        known, chosen = labels != "", y != ""
    if not chosen.any():
        raise InputError(f"target: column {name!r} of {frame.origin} has no values.")
    gone = {f"with no {name!r}": ~known, "of classes that were not chosen": known & ~chosen}
    notes = [
        f"Left out {counted(int(n.sum()), 'row')} {why}." for why, n in gone.items() if n.any()
    ]
    return y[chosen], chosen, notes


def _outcomes(frame: Frame, columns: list[int], categories: set[int]) -> tuple[Column, ...]:
    outcomes = []
    for column in columns:
        if (read := read_column(frame, column, column in categories)) is None:
            raise stray_error(frame, [column])
        refuse_infinity(frame, read[0].values[:, None], [column])
        outcomes.append(read[0])
    return tuple(outcomes)


def _external(frame: Frame, used: list[int], groups: np.ndarray | None) -> np.ndarray:
    """The test file's rows. It must match the training file, and share no subject with it."""
    external = np.asarray(frame.parts) == 1
    if external.all() or not external.any():
        raise InputError(f"test: one file of {frame.origin} has no row with a target.")
    names = [frame.names[j] for j in used if frame.names[j] in frame.unshared]
    if names:
        raise InputError(
            f"test: only one file of {frame.origin} has {quoted(names)}. "
            "Add what is missing, or list it under `drop:`."
        )
    if groups is not None and len(both := np.intersect1d(groups[external], groups[~external])):
        rows = [int(np.argmax((groups == both[0]) & side)) for side in (~external, external)]
        raise InputError(
            f"test: {counted(len(both), 'subject')} would be in both files, going by ids or "
            f"copied rows: see {' and '.join(map(frame.row_name, rows))}. Keep each subject's "
            "rows in one file, or set `groups: false` if these are different subjects."
        )
    return external


def _without_hindsight(
    frame: Frame, features: Features, roles: Roles, y: np.ndarray, target: list[str]
) -> tuple[Features, list[str], list[str]]:
    """The features less those that follow from the class, with notes and suspicions."""
    names = [frame.names[column] for column in features.columns]
    times = [
        at for at in follow_up_times(features.X, names, y, target) if at not in features.levels
    ]
    one_sided, lopsided = filled_by_class(features.X, y)
    reasons = {
        "follow-up time, which is only known with the outcome": times,
        "filled in for some classes only, which gives the class away": [
            at for at in one_sided if at not in times
        ],
    }
    # `categories:` says how to read a column, and not that it is safe.
    kept = {at for at in (*times, *one_sided) if features.columns[at] in roles.asked_for}
    notes, suspicions = [], []
    for reason, found in reasons.items():
        left_out = [names[at] for at in found if at not in kept]
        notes += notes_naming(
            {f"Left out as {reason}: {{}}. `keep:` makes one a feature.": left_out}
        )
        used = [names[at] for at in found if at in kept]
        suspicions += notes_naming(
            {f"Used as a feature, though it seems to be {reason}: {{}}.": used}
        )
    uneven = "Whether {} is filled in all but gives the class. If it is recorded later, drop it."
    suspicions += notes_naming({uneven: [names[at] for at in lopsided]})
    gone = {features.columns[at] for at in {*times, *one_sided} - kept}
    return features.without(gone), notes, suspicions


def _require_features(frame: Frame, spec: DatasetSpec, features: Features, why: list[str]) -> None:
    if not features.columns:
        reason = "The sources share none." if spec.sources and not why else " ".join(why)
        raise InputError(f"{frame.origin} has no column left to use as a feature. {reason}".strip())


def _cohorts(frame: Frame, studies: np.ndarray | None) -> np.ndarray:
    files = np.zeros(len(frame.values), int) if frame.parts is None else frame.parts
    return files if studies is None else renumbered(files * len(files) + studies)


def _layout(
    frame: Frame, spec: DatasetSpec, target: list[int], units: dict[str, str], genes: list[int]
) -> Layout:
    names = {frame.names[column] for column in genes}
    return Layout(
        decimal="," if frame.decimal == "," else spec.decimal,
        missing=spec.missing,
        replace=spec.replace,
        units=units,
        features_in_rows=frame.turned,
        feature_names=spec.feature_names,
        header=frame.headed,
        width=0 if frame.headed else len(frame.names),
        target=() if frame.headed else tuple(target),
        genes=len(names - frame.unshared),
        not_genes=tuple(sorted(set(frame.names) - names | frame.consumed)) if genes else (),
    )


def build_table(frame: Frame, spec: DatasetSpec, holds: TargetHolds) -> tuple[Table, Part | None]:
    """Give each column its role. Also returns the `groups` that was found, if any."""
    defaults = dict(frame.defaults)
    usual_positive = defaults.pop("positive", None)
    if spec.sources:
        groups = False if spec.groups is False else None
        spec = spec.model_copy(update={"target": None, "groups": groups})
    spec = spec.with_defaults(defaults)
    whole = frame = recode(frame, spec.missing, spec.replace)
    row_numbers = numeric_identifiers(frame)
    samples, y, notes = np.arange(1, len(frame.values) + 1), None, list(frame.notes)
    chosen = np.ones(len(samples), bool)
    if holds or spec.classes:
        y, chosen, left_out = _target(frame, spec, holds)
        y = y if holds else None
        frame, samples, notes = frame.take_rows(chosen), samples[chosen], notes + left_out

    roles = assign_roles(frame, spec, has_target=y is not None)
    notes += roles.notes

    name = frame.names[roles.target[0]] if y is not None else ""
    classes: tuple[str, ...] = ()
    if holds == "classes" and y is not None:
        spellings = len(set(y))
        y, classes = targets.encode_classes(y, name, spec.positive, usual_positive)
        if spellings > len(classes):
            notes.append(f"Classes of {name!r} that differ only in case or spacing were merged.")
    features = select_features(frame, roles.candidates, row_numbers, roles.forced, roles.categories)
    left_out, suspicions = [], list[str]()
    if y is not None and classes:
        features, left_out, suspicions = _without_hindsight(
            frame, features, roles, y, [name, *classes]
        )
    elif y is not None:
        notes += wild_cells.about_target(frame, y, roles.target[0])
    _require_features(frame, spec, features, features.notes + left_out)
    notes += features.notes + left_out

    studies, study_names = _studies(frame, spec.studies)
    cohorts = _cohorts(frame, studies)
    rows = Rows(whole, chosen, cohorts, Resemblance(features.X, features.columns, y, cohorts))
    subjects = find_subjects(rows, spec, roles, features, len(classes), splits=y is not None)
    features = features.without({ids.column for ids in subjects.ids} - roles.asked_for)
    _require_features(frame, spec, features, subjects.notes)

    X, counts, genes = features.X, None, []
    if spec.counts:
        genes = [j for j in roles.free if j not in frame.words and j not in row_numbers]
        X = log_counts_per_million(frame, features.columns, genes)
        counts = np.ascontiguousarray(features.X, dtype=np.int64)
    else:
        notes += wild_cells.about_features(frame, X, features.columns, features.levels)
    table = Table(
        name=spec.title,
        X=X,
        features=tuple(frame.names[column] for column in features.columns),
        levels=features.levels,
        samples=samples,
        target=name,
        y=y,
        classes=classes,
        groups=subjects.groups,
        studies=studies,
        study_names=tuple(study_names),
        external=_external(frame, features.columns, subjects.groups) if spec.test else None,
        counts=counts,
        outcomes=_outcomes(frame, roles.outcomes, roles.categories),
        simulated=any(BUILTINS[s.builtin].simulated for s in (spec, *spec.sources) if s.builtin),
        source=frame.credit or frame.origin,
        layout=_layout(frame, spec, roles.target, features.units, genes),
    )
    markers, giveaways = signs_of_leaks(table)
    notes += [*subjects.notes, *markers, *reviewer_notes(table, study_names)]
    suspicions += [*subjects.suspicions, *giveaways]
    return replace(table, notes=tuple(notes), suspicions=tuple(suspicions)), subjects.key
