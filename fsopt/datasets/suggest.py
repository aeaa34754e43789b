"""The `dataset:` mapping that `fsopt init` writes for a user's file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsopt.datasets.findings import giveaways
from fsopt.datasets.frame import FixableError, Frame, listed
from fsopt.datasets.load import build_table
from fsopt.datasets.sources import read_frame
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Table
from fsopt.errors import InputError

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
    task: str
    dataset: dict[str, Any]
    comments: dict[str, str]
    """A short comment for some keys of `dataset`."""
    table: Table


def _names_a_row(frame: Frame, spec: DatasetSpec) -> bool:
    """Whether the target is no column of the file, but the name of a row."""
    if (
        spec.target is None
        or frame.turned
        or not frame.headed
        or frame.named(spec.target.column) is not None
    ):
        return False
    with suppress(InputError):
        turned = read_frame(spec.model_copy(update={"features_in_rows": True}), Path())
        return turned.named(spec.target.column) is not None
    return False


def suggest(
    path: Path | str,
    target: str | None,
    task: str | None = None,
    sheet: str | None = None,
    positive: str | None = None,
) -> Suggestion:
    """Load the file, settling each open question in a key that the user can see and change."""
    given = {"path": str(path), "sheet": sheet, "target": target, "positive": positive}
    dataset: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    comments: dict[str, str] = {}
    chosen, frame = task or "classification", None
    while True:
        spec = DatasetSpec.model_validate(dataset)
        try:
            frame = frame or read_frame(spec, Path())
            if _names_a_row(frame, spec):
                fixes: dict[str, Any] = {"features_in_rows": True}
                frame = None
            else:
                table, subjects = build_table(frame, spec, chosen)
                if subjects is None:
                    break
                fixes = {"groups": subjects.model_dump() if subjects.pattern else subjects.column}
        except FixableError as error:
            fixes = error.fixes
            if "task" in fixes and task is None and positive is None:
                chosen = task = fixes["task"]
                continue
            if "task" in fixes or fixes.keys() <= dataset.keys():
                raise
        dataset |= fixes
        comments |= {key: _WHY[key] for key in fixes}
    if table.classes and table.y is not None:
        sizes = [f"{name} ({(table.y == at).sum()})" for at, name in enumerate(table.classes)]
        comments["target"] = ", ".join(sizes) if len(sizes) <= 4 else f"{len(sizes)} classes"
    if suspects := giveaways(table):
        dataset.setdefault("drop", [])
        comments["drop"] = f"consider {listed(suspects, 4)}: each all but gives the target away"
    return Suggestion(chosen, dataset, comments, table)
