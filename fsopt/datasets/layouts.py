"""Reshaping frames: features in rows, labels in a second file, and several files as one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fsopt.datasets.cells import ZERO_OR_MISSING, label_key, parse
from fsopt.datasets.features import as_numbers
from fsopt.datasets.frame import Frame, check_size, no_words
from fsopt.datasets.identifiers import is_id_name
from fsopt.errors import InputError
from fsopt.slabs import slabs
from fsopt.wording import counted, quoted

SAMPLE = "sample"
# featureCounts puts these numbers before the samples, and HTSeq its tallies after the genes.
_GENE_COORDINATES = {"chr", "start", "end", "strand", "length"}
_TALLY = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")


def check_names(frame: Frame) -> Frame:
    if len(frame.positions) < len(frame.names):
        name = next(name for name, times in Counter(frame.names).items() if times > 1)
        places = [str(at) for at, other in enumerate(frame.names, 1) if other == name]
        raise InputError(
            f"{frame.origin}: columns {' and '.join(places[:2])} are both called {name!r}. Give "
            "each column its own name. If the features are in rows, set `features_in_rows: true`."
        )
    return frame


def _is_annotation(frame: Frame, column: int) -> bool:
    name, words = frame.names[column], frame.words.get(column)
    if words is not None and (words != "").sum() > np.isfinite(frame.values[:, column]).sum():
        return True
    if not any(character.isdigit() for character in name) and is_id_name(name):
        return True
    return name.casefold() in _GENE_COORDINATES or name == "unnamed 1"


def _distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name, since several probes often share one gene symbol."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result


def turn(frame: Frame, feature_names: str | None = None, drop: Sequence[str] = ()) -> Frame:
    """Make rows of a file's samples. Their names go in the column `sample`."""
    annotations = [j for j in range(len(frame.names)) if _is_annotation(frame, j)]
    if feature_names:
        naming = frame.find(feature_names, "feature_names")
    else:
        naming = max(annotations[:4] or [0], key=lambda j: len(set(frame.labels(j)) - {""}))
    ignored = [j for j in annotations if j != naming]
    gone = {naming, *ignored, *map(frame.named, drop)}
    samples = [j for j in range(len(frame.names)) if j not in gone]
    if not samples:
        raise InputError(f"{frame.origin} has no column of numbers to take as a sample.")
    given = frame.labels(naming)
    is_feature = np.array([not _TALLY.fullmatch(name) for name in given])
    # Without values, which are copied once, below.
    body = check_names(replace(frame, values=frame.values[:1]).take_columns(samples))
    rows = np.flatnonzero(is_feature)
    lines = frame.lines[rows]
    names = [name or f"row {line}" for name, line in zip(given[rows], lines, strict=True)]

    words: dict[int, np.ndarray] = {}
    for sample, cells in body.words.items():
        for feature in np.flatnonzero((cells != "")[rows]).tolist():
            words.setdefault(feature, no_words(len(samples)))[sample] = cells[rows[feature]]
    notes = list(frame.notes)
    if ignored:
        ignored_names = quoted(dict.fromkeys(frame.names[j] for j in ignored))
        notes.append(f"Annotation columns of {frame.origin} were ignored: {ignored_names}.")
    if repeats := len(names) - len(set(names)):
        notes.append(f"Feature names were repeated {counted(repeats, 'time')}, and are numbered.")
    names = _distinct([*names, SAMPLE])
    ids = Frame.of_labels({names[-1]: body.names})
    values = np.empty((len(samples), len(names)))
    values[:, -1] = ids.values[:, 0]
    for slab in slabs(len(rows), len(samples)):
        values[:, :-1][:, slab] = frame.values[rows[slab]][:, samples].T
    words |= {len(rows): cells for cells in ids.words.values()}
    return Frame(
        origin=frame.origin,
        names=names,
        values=values,
        words=words,
        lines=np.array(samples) + 1,
        turned=True,
        decimal=frame.decimal,
        aside=ids.aside,
        notes=notes,
        consumed={name for name in drop if frame.named(name) is not None},
    )


def _keys(frame: Frame, column: int) -> list[str]:
    return [label_key(label) for label in frame.labels(column)]


def _possible_ids(labels: Frame, any_words: bool) -> list[int]:
    """Other columns, such as ages, could match numbered samples by chance."""
    return [
        column
        for column, name in enumerate(labels.names)
        if column == 0 or is_id_name(name) or (any_words and column in labels.words)
    ]


def join_labels(frame: Frame, labels: Frame, key: str | None) -> Frame:
    """Add the columns of `labels` as annotations, matching rows by sample id and never by order."""
    theirs = [labels.find(key, "labels.id")] if key else _possible_ids(labels, frame.turned)
    pairs = []
    for their in theirs:
        ours = len(frame.names) - 1 if frame.turned else frame.named(labels.names[their])
        if ours is None and (key or is_id_name(labels.names[their])):
            ours = next((j for j, name in enumerate(frame.names) if is_id_name(name)), None)
        if ours is not None:
            shared = set(_keys(frame, ours)) & set(_keys(labels, their)) - {""}
            pairs.append((len(shared), -their, ours))
    matches, their, ours = max(pairs, default=(0, 0, 0))
    their = -their
    if not matches:
        found = f" The samples are called {quoted(frame.labels(ours), 3)}." if pairs else ""
        raise InputError(
            f"No column of {labels.origin} holds the sample ids of {frame.origin}.{found} "
            "Use the same ids in both, and name their column with `labels: {path: ..., id: ...}`."
        )
    row_of: dict[str, int] = {}
    for row, sample in enumerate(_keys(labels, their)):
        if sample and row_of.setdefault(sample, row) != row:
            raise InputError(
                f"{labels.where(row, their)}: {labels.labels(their)[row]!r} appears twice. "
                "A file of labels has one row for each sample."
            )
    rows = np.array([row_of.get(sample, -1) for sample in _keys(frame, ours)])
    found_rows = rows >= 0
    notes = list(labels.notes)
    if not found_rows.all():
        lost = counted(int((~found_rows).sum()), "sample")
        notes.append(f"Left out {lost} of {frame.origin} that {labels.origin} does not list.")
    # The label file's version of a shared column wins, and the id is never a feature.
    ours_name = frame.names[ours]
    frame = frame.without(frame.positions[name] for name in labels.names if name in frame.positions)
    added = replace(
        labels.take_rows(rows[found_rows]), aside={*labels.names, ours_name}, notes=notes
    )
    return frame.take_rows(found_rows).beside(added)


def concatenate(frames: Sequence[Frame]) -> Frame:
    """The rows of several frames, with columns matched by name."""
    first = frames[0]
    position = dict(first.positions)
    places = []
    for frame in frames:
        # A name that differs from the first file's only in case is the same column.
        alike = [first.named(name) if name not in position else None for name in frame.names]
        places.append(
            [
                position.setdefault(name, len(position))
                if match is None or first.names[match] in frame.positions
                else match
                for name, match in zip(frame.names, alike, strict=True)
            ]
        )
    origin = " + ".join(dict.fromkeys(frame.origin for frame in frames))
    sizes = [len(frame.values) for frame in frames]
    check_size(origin, sum(sizes), len(position))
    values = np.full((sum(sizes), len(position)), np.nan)
    words: dict[int, np.ndarray] = {}
    for frame, columns, end in zip(frames, places, np.cumsum(sizes), strict=True):
        rows = slice(end - len(frame.values), end)
        values[rows, columns] = frame.values
        for column, cells in frame.words.items():
            words.setdefault(columns[column], no_words(len(values)))[rows] = cells
    shared = set(places[0]).intersection(*places)
    return replace(
        first,
        origin=origin,
        names=list(position),
        values=values,
        words=words,
        lines=np.concatenate([frame.lines for frame in frames]),
        files=np.repeat(np.array([frame.origin for frame in frames], dtype=object), sizes),
        parts=np.repeat(np.arange(len(frames)), sizes),
        aside=set().union(*(frame.aside for frame in frames)),
        unshared={name for name, column in position.items() if column not in shared},
        notes=list(dict.fromkeys(note for frame in frames for note in frame.notes)),
    )


def _holds_grades(frame: Frame, column: int, recoded: Mapping[str, float]) -> bool:
    """Whether a column stays one of words after recoding."""
    is_recoded = all(label_key(word) in recoded for word in set(frame.words[column]) - {""})
    has_numbers = not np.isnan(frame.values[:, column]).all()
    return not is_recoded and not has_numbers and as_numbers(frame, column) is None


def recode(frame: Frame, missing: Sequence[str], numbers: Mapping[str, float]) -> Frame:
    """Apply the spec's `missing` and `replace` to every cell."""
    wanted = dict.fromkeys(missing, np.nan) | dict(numbers)
    if not wanted:
        return frame
    values, words = frame.values.copy(), {}
    for text, number in wanted.items():
        if not isinstance(old := parse(text), str):
            values[frame.values == old] = number
    by_word = {label_key(text): number for text, number in wanted.items()}
    numbered_none = ZERO_OR_MISSING & set(map(label_key, numbers))
    for column, cells in frame.words.items():
        cells = cells.copy()
        for word in set(cells) - {""}:
            # Beside "mild" and "severe", "none" is a grade, whatever number it is elsewhere.
            if label_key(word) in numbered_none and _holds_grades(frame, column, by_word):
                continue
            if label_key(word) in by_word:
                hit = cells == word
                values[hit, column], cells[hit] = by_word[label_key(word)], ""
        if cells.any():
            words[column] = cells
    return replace(frame, values=values, words=words)
