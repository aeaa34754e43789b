"""The `dataset:` mapping that `fsopt init` writes for a user's file."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fsopt.datasets.cells.messages import FixableError
from fsopt.datasets.cells.names import spaced
from fsopt.datasets.cells.values import parse
from fsopt.datasets.load import build_table
from fsopt.datasets.roles.cautions import classes_cut_from_target, giveaways
from fsopt.datasets.roles.pairing import survival_columns
from fsopt.datasets.roles.proposal import propose_steps
from fsopt.datasets.roles.subjects.find import UnclearSubjectsError
from fsopt.datasets.roles.target import is_sparse_for_classes
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.sources import read_sources
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.table import Table, TargetHolds
from fsopt.errors import InputError
from fsopt.wording import quoted

_MOST_LISTED = 4
"""More classes than this do not fit in a comment."""
_SIMULATED = {"simulated", "synthetic"}
_ASK_FOR_LABELS = (
    "If the target is in another file, name that with --labels FILE. The samples may be this "
    "file's rows or its columns."
)
_WHY = {
    "simulated": "a guess from the file's name: every output will say so",
    "decimal": "a guess: numbers such as 1,234 read both ways in this file",
    "features_in_rows": "each column is a sample",
    "encoding": "a guess: check the letters of the column names",
    "pivot": "a long table: these give each row's sample, feature and value",
    "block": "each sample has several columns, and these are used",
    "time": "the length of follow-up",
    "positive": "a guess: the class that sensitivity and precision refer to",
    "missing": "found among numbers, and read as missing: check",
    "replace": "found among numbers, and read as these numbers: check",
    "categories": "numbers mixed with words, read as categories: check",
    "drop": "numbers mixed with many words: correct the cells to use these",
    "groups": "these ids repeat, so each subject stays on one side of every split",
}


@dataclass(frozen=True)
class Suggestion:
    holds: TargetHolds
    dataset: dict[str, Any]
    comments: dict[str, str]
    """A short comment for some keys of `dataset`."""
    table: Table
    guesses: tuple[str, ...] = ()
    """The messages of the questions that were settled by a guess."""
    question: str | None = None
    """What the user must answer in the spec before it runs."""


def _why_no_target(shaped: Shaped, spec: DatasetSpec) -> str:
    """The message if the table lacks the spec's target, and otherwise nothing."""
    try:
        if spec.target:
            shaped.grid.find(spec.target.column, "target")
    except InputError as error:
        return str(error)
    return ""


def _turned(spec: DatasetSpec) -> Shaped | None:
    """The table with its columns as samples, if it has the target when read so."""
    if spec.pivot or "features_in_rows" in spec.model_fields_set:
        return None
    try:
        shaped = read_sources(spec.model_copy(update={"features_in_rows": True}), Path())
    except FixableError:
        raise
    except InputError:
        return None
    return None if _why_no_target(shaped, spec) else shaped


def _is_matrix(spec: DatasetSpec) -> bool:
    return _turned(spec.model_copy(update={"target": None})) is not None


def _read(spec: DatasetSpec) -> tuple[Shaped, dict[str, Any]]:
    """The files, with the keys that say how they had to be read."""
    try:
        shaped = read_sources(spec, Path())
    except FixableError:
        raise
    except InputError as error:
        if turned := _turned(spec):
            return turned, {"features_in_rows": True}
        if not spec.labels and _is_matrix(spec):
            raise InputError(f"{error} {_ASK_FOR_LABELS}") from None
        raise
    no_target = _why_no_target(shaped, spec)
    # Some genes' numbers may match the ids of numbered samples by chance.
    is_doubtful = shaped.unlisted or no_target
    if is_doubtful and not shaped.grid.places.turned and (turned := _turned(spec)):
        return turned, {"features_in_rows": True}
    if no_target and not spec.labels:
        raise InputError(f"{no_target} {_ASK_FOR_LABELS}")
    return shaped, {}


def _added(given: Any, fix: Any) -> Any:
    """A key's value with a further fix. A single value, once given, stays."""
    if isinstance(given, list):
        return list(dict.fromkeys(given + fix))
    if isinstance(given, dict):
        return fix | given
    return fix if given is None else given


class _Draft:
    """A dataset's keys, while the questions that loading asks are settled."""

    def __init__(self, dataset: dict[str, Any]) -> None:
        self.dataset = dataset
        self.comments: dict[str, str] = {}
        self.guesses: list[str] = []
        self.unclear: UnclearSubjectsError | None = None

    @property
    def spec(self) -> DatasetSpec:
        return DatasetSpec.model_validate(self.dataset)

    def add(self, keys: dict[str, Any]) -> None:
        self.dataset = self.dataset | keys
        self.comments |= {key: _WHY[key] for key in keys if key in _WHY}

    def settle(self, error: FixableError) -> None:
        fixes = {key: _added(self.dataset.get(key), fix) for key, fix in error.fixes.items()}
        if "holds" in fixes or self.dataset | fixes == self.dataset:
            raise error
        if fixes.keys() & {"missing", "replace"}:
            self.guesses.append(f"{error} The spec holds a guess: check its {quoted(fixes)}.")
        self.add(fixes)

    def read(self) -> Shaped:
        while True:
            try:
                shaped, keys = _read(self.spec)
            except FixableError as error:
                self.settle(error)
                continue
            found = {"block": shaped.block, "encoding": shaped.guessed_encoding}
            self.add(keys | {key: value for key, value in found.items() if value})
            return shaped


@dataclass(frozen=True)
class _Built:
    draft: _Draft
    holds: TargetHolds
    table: Table
    subjects: Part | None


def _attempt(draft: _Draft, shaped: Shaped, holds: TargetHolds, **keys: Any) -> _Built:
    """Builds the table with further keys, on a copy of the draft."""
    draft = deepcopy(draft)
    draft.add(keys)
    while True:
        try:
            return _Built(draft, holds, *build_table(shaped, draft.spec, holds))
        except UnclearSubjectsError as error:
            draft.unclear = error
            draft.add({"groups": False})
        except FixableError as error:
            draft.settle(error)


def _as_survival(draft: _Draft, shaped: Shaped, is_asked_for: bool) -> _Built | None:
    """If the target is an event beside a follow-up time, or such a time beside an event."""
    grid, target = shaped.grid, draft.spec.target
    if not target:
        return None
    column = grid.find(target.column, "target")
    if not (pair := survival_columns(grid, column)):
        return None
    event, time = pair
    is_time = grid.positions[time] == column
    keys = {"time": time, "target": event} if is_time else {"time": time}
    found = f"{time!r} seems to be the follow-up time of {event!r}"
    other = "--task regression" if is_time else "--task classification"
    try:
        built = _attempt(draft, shaped, "events", **keys)
    except InputError as error:
        if is_asked_for:
            raise
        if is_time:
            raise InputError(f"{found}, but: {error} {other} ignores censoring.") from None
        draft.guesses.append(f"{found}, but it cannot be used for survival yet: {error}")
        return None
    if not is_asked_for:
        built.draft.guesses.append(
            f"{found}, so this is a survival study. {other} ignores censoring."
        )
    return built


def _as_classes_or_numbers(draft: _Draft, shaped: Shaped) -> _Built:
    is_open = not draft.dataset.keys() & {"positive", "classes"}
    try:
        built = _attempt(draft, shaped, "classes")
    except FixableError as error:
        if "holds" not in error.fixes or not is_open:
            raise
        return _attempt(draft, shaped, error.fixes["holds"])
    table = built.table
    are_numbers = not any(isinstance(parse(name), str) for name in table.classes)
    if is_open and are_numbers and is_sparse_for_classes(np.bincount(np.asarray(table.y))):
        draft.guesses.append(
            f"{table.target!r} has {len(table.classes)} different whole numbers, which were read "
            "as amounts. If they are codes for classes, use --task classification."
        )
        return _attempt(draft, shaped, "numbers")
    return built


def _normalized(built: _Built, shaped: Shaped) -> _Built:
    """With the steps that the values call for, unless the user has chosen, or they do not suit."""
    if "normalize" in built.draft.dataset:
        return built
    steps, why = propose_steps(built.table)
    if steps:
        with suppress(InputError):
            built = _attempt(built.draft, shaped, built.holds, normalize=steps)
            built.draft.comments["normalize"] = f"a guess: {why}"
    return built


def _suggestion(built: _Built) -> Suggestion:
    """With what the table shows of its subjects, its target and the columns that give it away."""
    draft, table, subjects = built.draft, built.table, built.subjects
    dataset, comments, unclear = draft.dataset, draft.comments, draft.unclear
    if unclear:
        dataset["groups"], comments["groups"] = None, f"choose {unclear.choices}, or false"
        table = replace(table, suspicions=())
    elif subjects and "groups" not in dataset:
        dataset["groups"] = subjects.model_dump() if subjects.pattern else subjects.column
        comments["groups"] = _WHY["groups"]
    if table.events is not None:
        comments["target"] = f"the event is {table.event} ({table.events.sum()})"
    if table.classes and table.y is not None:
        sizes = [f"{name} ({(table.y == at).sum()})" for at, name in enumerate(table.classes)]
        comments["target"] = (
            ", ".join(sizes) if len(sizes) <= _MOST_LISTED else f"{len(sizes)} classes"
        )
    if suspects := list(dict.fromkeys(giveaways(table) + classes_cut_from_target(table))):
        dataset.setdefault("drop", [])
        comments["drop"] = f"consider {quoted(suspects, 4)}: each all but gives the target away"
    question = str(unclear) if unclear else None
    return Suggestion(built.holds, dataset, comments, table, tuple(draft.guesses), question)


def suggest(
    path: Path | str,
    target: str | None,
    holds: TargetHolds = None,
    sheet: str | None = None,
    positive: str | None = None,
    keys: Mapping[str, Any] | None = None,
) -> Suggestion:
    """Load the file, settling each open question in a key that the user can see and change.

    Without `holds`, the target is an event if it has a follow-up time, and otherwise classes
    unless it is continuous. `keys` are further keys of the dataset.
    """
    given = {"path": str(path), "sheet": sheet, "target": target, "positive": positive}
    given |= keys or {}
    draft = _Draft({key: value for key, value in given.items() if value is not None})
    if "simulated" not in draft.dataset and _SIMULATED & set(spaced(Path(path).name).split()):
        draft.add({"simulated": True})
    shaped = draft.read()
    built = None
    if draft.spec.time:
        holds = holds or "events"
    elif holds in (None, "events"):
        built = _as_survival(draft, shaped, is_asked_for=holds is not None)
    if built is None:
        built = _attempt(draft, shaped, holds) if holds else _as_classes_or_numbers(draft, shaped)
    return _suggestion(_normalized(built, shaped))
