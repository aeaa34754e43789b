"""A column read as labels, and picked or merged as the spec's keys say."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.numbers import refuse_infinity, refuse_none
from fsopt.datasets.cells.values import MISSING_AMONG_NUMBERS, code, label_key, parse, spell, truth
from fsopt.datasets.spec import Part
from fsopt.errors import InputError, choices
from fsopt.wording import quoted


def labels_of(grid: Grid, part: Part, key: str) -> np.ndarray:
    """A column as text, cut down to what the pattern matches (its first group, if it has one)."""
    labels = grid.labels(grid.find(part.column, key))
    if part.pattern is None:
        return labels
    pattern = re.compile(part.pattern)
    found = {label: pattern.search(label) for label in set(labels)}
    picked = {
        label: spell(parse(match[min(1, pattern.groups)] or "")) if match else ""
        for label, match in found.items()
    }
    if not any(picked.values()):
        raise InputError(
            f"{key}: the pattern {part.pattern!r} matches no cell of {part.column!r}, "
            f"which holds {quoted(dict.fromkeys(labels), 3)}."
        )
    return np.array([picked[label] for label in labels], dtype=object)


def refuse_gaps(grid: Grid, part: Part, key: str, labels: np.ndarray) -> None:
    if not all(labels):
        place = grid.where(int(np.argmax(labels == "")), grid.find(part.column, key))
        problem = f"does not match {part.pattern!r}" if part.pattern else "is empty"
        raise InputError(f"{key}: every row needs a value, and {place} {problem}.")


def matching(wanted: str, levels: Sequence[str]) -> list[str]:
    """The levels that a spec's value stands for: itself, its like among yes and no, or a range."""
    found = [level for level in levels if label_key(level) == label_key(wanted)]
    if not found and truth(wanted) and all(map(truth, levels)):
        found = [level for level in levels if truth(level) == truth(wanted)]
    if not found and (span := re.fullmatch(r"([0-9]+) ?- ?([0-9]+)", wanted)):
        numbers = {level: parse(level) for level in levels}
        low, high = int(span[1]), int(span[2])
        found = [k for k, at in numbers.items() if not isinstance(at, str) and low <= at <= high]
    return found


def merge_classes(
    labels: np.ndarray, classes: Mapping[str, Sequence[str]], name: str
) -> np.ndarray:
    """Each row's class under the spec's `classes`, or "" for a row that it leaves out."""
    if not classes:
        return labels
    codes, levels = code(labels)
    renamed: dict[str, str] = {}
    for merged, members in classes.items():
        for member in members:
            if not (found := matching(member, levels)):
                hint = choices(member, levels)
                raise InputError(f"classes: {name!r} has no value {member!r}. {hint}")
            for level in found:
                if renamed.setdefault(level, merged) != merged:
                    raise InputError(
                        f"classes: {level!r} is in both {renamed[level]!r} and {merged!r}."
                    )
    return np.array([*(renamed.get(level, "") for level in levels), ""], dtype=object)[codes]


def class_labels(grid: Grid, part: Part) -> np.ndarray:
    labels = labels_of(grid, part, "target")
    tally = Counter(labels)
    words = {label for label in tally if isinstance(parse(label), str)}
    blanks = {word for word in words if word.casefold() in MISSING_AMONG_NUMBERS}
    column = grid.find(part.column, "target")
    if words and words == blanks and len(tally.keys() - words - {""}) > 1:
        refuse_none(grid, column)
        return np.where(np.isin(labels, list(blanks)), "", labels)
    refuse_infinity(grid, grid.values[:, [column]], [column])
    if errors := [word for word in words if re.fullmatch(r"#[A-Z/0]+[!?]", word)]:
        raise InputError(
            f"{grid.where(int(np.argmax(labels == min(errors))), column)}: {min(errors)} is a "
            "spreadsheet error, not a class. Correct the cell, or list it under `missing:`."
        )
    return labels
