"""The `dataset:` mapping that `fsopt init` writes for a user's file."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.messages import FixableError
from fsopt.datasets.load import build_table
from fsopt.datasets.roles.cautions import classes_cut_from_target, giveaways
from fsopt.datasets.roles.subjects.find import UnclearSubjectsError
from fsopt.datasets.shaping.sources import read_sources
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Table, TargetHolds
from fsopt.errors import InputError
from fsopt.wording import quoted

_MOST_LISTED = 4
"""More classes than this do not fit in a comment."""
_WHY = {
    "decimal": "a guess: numbers such as 1,234 read both ways in this file",
    "features_in_rows": "the target names a row, so each column is a sample",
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


def _names_a_row(grid: Grid, spec: DatasetSpec) -> bool:
    """Whether the target is no column of the file, but the name of a row."""
    if (
        spec.target is None
        or grid.places.turned
        or not grid.places.headed
        or grid.named(spec.target.column) is not None
    ):
        return False
    with suppress(InputError):
        turned = read_sources(spec.model_copy(update={"features_in_rows": True}), Path()).grid
        return turned.named(spec.target.column) is not None
    return False


def _added(given: Any, fix: Any) -> Any:
    """A key's value with a further fix. A single value, once given, stays."""
    if isinstance(given, list):
        return list(dict.fromkeys(given + fix))
    if isinstance(given, dict):
        return fix | given
    return fix if given is None else given


def suggest(
    path: Path | str,
    target: str | None,
    holds: TargetHolds = None,
    sheet: str | None = None,
    positive: str | None = None,
) -> Suggestion:
    """Load the file, settling each open question in a key that the user can see and change.

    Without `holds`, the target is read as classes unless it is continuous.
    """
    given = {"path": str(path), "sheet": sheet, "target": target, "positive": positive}
    dataset: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    comments: dict[str, str] = {}
    shaped, guesses, unclear = None, [], None
    while True:
        spec = DatasetSpec.model_validate(dataset)
        try:
            shaped = shaped or read_sources(spec, Path())
            if not _names_a_row(shaped.grid, spec):
                table, subjects = build_table(shaped, spec, holds or "classes")
                break
            fixes: dict[str, Any] = {"features_in_rows": True}
            shaped = None
        except UnclearSubjectsError as error:
            unclear, fixes = error, {"groups": False}
        except FixableError as error:
            fixes = error.fixes
            if "holds" in fixes and holds is None and positive is None:
                holds = fixes["holds"]
                continue
            fixes = {key: _added(dataset.get(key), fix) for key, fix in fixes.items()}
            if "holds" in fixes or dataset | fixes == dataset:
                raise
            if fixes.keys() & {"missing", "replace"}:
                guesses.append(f"{error} The spec holds a guess: check its {quoted(fixes)}.")
        dataset |= fixes
        comments |= {key: _WHY[key] for key in fixes}
    if unclear:
        dataset["groups"], comments["groups"] = None, f"choose {unclear.choices}, or false"
        table = replace(table, suspicions=())
    elif subjects:
        dataset["groups"] = subjects.model_dump() if subjects.pattern else subjects.column
        comments["groups"] = _WHY["groups"]
    if table.classes and table.y is not None:
        sizes = [f"{name} ({(table.y == at).sum()})" for at, name in enumerate(table.classes)]
        comments["target"] = (
            ", ".join(sizes) if len(sizes) <= _MOST_LISTED else f"{len(sizes)} classes"
        )
    if suspects := list(dict.fromkeys(giveaways(table) + classes_cut_from_target(table))):
        dataset.setdefault("drop", [])
        comments["drop"] = f"consider {quoted(suspects, 4)}: each all but gives the target away"
    question = str(unclear) if unclear else None
    return Suggestion(holds or "classes", dataset, comments, table, tuple(guesses), question)
