"""The target: choosing, merging and ordering classes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fsopt.datasets.cells import MISSING_AMONG_NUMBERS, label_key, parse, spell, truth
from fsopt.datasets.features import as_numbers, refuse_infinity, refuse_none, stray_cell
from fsopt.datasets.frame import FixableError, Frame, code
from fsopt.datasets.positive import guess_positive
from fsopt.datasets.spec import Part
from fsopt.errors import InputError, choices
from fsopt.wording import counted, quoted

MAX_CLASSES = 100


def labels_of(frame: Frame, part: Part, key: str) -> np.ndarray:
    """A column as text, cut down to what the pattern matches (its first group, if it has one)."""
    labels = frame.labels(frame.find(part.column, key))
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


def refuse_gaps(frame: Frame, part: Part, key: str, labels: np.ndarray) -> None:
    if not all(labels):
        place = frame.where(int(np.argmax(labels == "")), frame.find(part.column, key))
        problem = f"does not match {part.pattern!r}" if part.pattern else "is empty"
        raise InputError(f"{key}: every row needs a value, and {place} {problem}.")


def _matching(wanted: str, levels: Sequence[str]) -> list[str]:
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
            if not (found := _matching(member, levels)):
                hint = choices(member, levels)
                raise InputError(f"classes: {name!r} has no value {member!r}. {hint}")
            for level in found:
                if renamed.setdefault(level, merged) != merged:
                    raise InputError(
                        f"classes: {level!r} is in both {renamed[level]!r} and {merged!r}."
                    )
    return np.array([*(renamed.get(level, "") for level in levels), ""], dtype=object)[codes]


def class_labels(frame: Frame, part: Part) -> np.ndarray:
    labels = labels_of(frame, part, "target")
    tally = Counter(labels)
    words = {label for label in tally if isinstance(parse(label), str)}
    blanks = {word for word in words if word.casefold() in MISSING_AMONG_NUMBERS}
    column = frame.find(part.column, "target")
    if words and words == blanks and len(tally.keys() - words - {""}) > 1:
        refuse_none(frame, column)
        return np.where(np.isin(labels, list(blanks)), "", labels)
    refuse_infinity(frame, frame.values[:, [column]], [column])
    if errors := [word for word in words if re.fullmatch(r"#[A-Z/0]+[!?]", word)]:
        raise InputError(
            f"{frame.where(int(np.argmax(labels == min(errors))), column)}: {min(errors)} is a "
            "spreadsheet error, not a class. Correct the cell, or list it under `missing:`."
        )
    return labels


def refuse_continuous(labels: np.ndarray, name: str) -> None:
    tally = Counter(labels[labels != ""])
    values = [parse(label) for label in tally]
    numbers = [value for value in values if not isinstance(value, str)]
    is_sparse = len(tally) > MAX_CLASSES or (len(tally) > 10 and min(tally.values()) < 3)
    is_fractional = len(tally) > 5 and not all(number.is_integer() for number in numbers)
    if 2 * len(numbers) > len(values) and (is_sparse or is_fractional):
        raise FixableError(
            f"target: {name!r} is continuous, with {len(tally):,} different numbers. Set "
            "`task: regression`, or gather its values into `classes:`.",
            holds="numbers",
        )
    if is_sparse and (len(tally) > MAX_CLASSES or 2 * len(tally) > tally.total()):
        raise InputError(
            f"target: {name!r} has {len(tally):,} different values in {tally.total():,} rows, so "
            "it does not hold classes. Name another column, or pick part of this one with "
            "`target: {column: ..., pattern: ...}`."
        )


def encode_classes(
    labels: np.ndarray, name: str, positive: str | None, usual: str | None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes and names, with the positive class last. `usual` is a built-in's positive class."""
    y, classes = code(labels)
    if len(classes) < 2:
        raise InputError(
            f"target: {name!r} has only one class, {quoted(classes)}, in "
            f"{counted(len(y), 'row')}. Classification needs at least two."
        )
    if len(classes) > 2:
        if positive is not None:
            raise InputError(
                f"positive: it needs two classes, and {name!r} has {len(classes)}: "
                f"{quoted(classes)}. Remove it, or choose or merge them with `classes:`."
            )
        return y, classes
    if positive is None and usual in classes:
        positive = usual
    if positive is None and set(map(truth, classes)) == {"true", "false"}:
        positive = "true"
    if positive is None:
        guess = guess_positive(classes, np.bincount(y).tolist())
        raise FixableError(
            f"positive: say which class of {name!r} is the positive one, {classes[0]!r} or "
            f"{classes[1]!r}, since sensitivity and precision depend on it. For example, add "
            f"`positive: {guess}` to the dataset.",
            positive=guess,
        )
    found = _matching(positive, classes)
    if len(found) != 1:
        raise InputError(
            f"positive: {name!r} has no class {positive!r}. {choices(positive, classes)}"
        )
    return (y, classes) if found[0] == classes[1] else (1 - y, classes[::-1])


def regression_target(frame: Frame, part: Part) -> np.ndarray:
    column = frame.find(part.column, "target")
    if part.pattern is not None:
        raise InputError("target: a pattern picks classes, and cannot be used for regression.")
    if (numbers := as_numbers(frame, column)) is None:
        place, word = stray_cell(frame, column)
        raise InputError(
            f"{place}: {word!r} is not a number, and regression needs a target of numbers. "
            "Correct the cell, list it under `missing:`, or set `task: classification`."
        )
    refuse_none(frame, column)
    y = numbers[0]
    refuse_infinity(frame, y[:, None], [column])
    if np.fmin.reduce(y) == np.fmax.reduce(y):
        raise InputError(f"target: {frame.names[column]!r} has the same value in every row.")
    return y
