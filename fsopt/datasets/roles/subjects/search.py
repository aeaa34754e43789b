"""Finding the column that names the subjects, from its name and from the rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np

from fsopt.datasets.cells import subject_names as names
from fsopt.datasets.cells.identifiers import LONG_ID, is_date
from fsopt.datasets.cells.names import FEWEST_SUBJECTS
from fsopt.datasets.cells.partitions import (
    Pairs,
    count,
    first_rows,
    is_in_blocks,
    merged,
    random_pairs_within,
    renumbered,
    spread_over,
)
from fsopt.datasets.cells.subject_names import OFTEN_BLANK, Naming
from fsopt.datasets.roles.subjects.ids import ALIKE, SAME_TARGET, Ids, Rows, numbers_in
from fsopt.datasets.roles.subjects.resemblance import Likeness
from fsopt.datasets.spec import Part

_VERY_ALIKE = 0.5
"""Rows this alike suggest one subject with no help from a name. A site seldom does as much."""
_FAIRLY_ALIKE = 0.25
"""Rows this alike suggest one subject if their column also looks like an id."""
_MEASURED = 0.6
"""A measurement's neighbouring values keep at least this share of its equal values' likeness."""
_FEWEST_UNNAMED = 10
"""Fewer groups than this are more often sites or kinds than subjects."""
_FEW_ROWS = 4
"""A site has more rows than this, and a subject often no more."""
_LARGEST_SHARE = 0.25
"""A value that fills more of an unnamed column is a category's."""
_MOSTLY_DISTINCT = 0.8
"""An unnamed column with more distinct values than this repeats them by chance."""
_MANY_GROUPS = 15
"""More than a category has, so that moderate evidence is enough."""
_SAMPLE_ROWS = 5000
"""With `_SAMPLE` values or labels, enough for a first look at a column."""
_SAMPLE = 200
_SPAN_OF_COUNT = 1.1
"""Over 1, since a few subjects drop out of a numbering."""
_EVEN_SIZES = 0.25
"""Subjects' numbers of rows vary by less than this share. A measurement's values vary more."""


class Verdict(Enum):
    SUBJECTS = auto()
    UNCLEAR = auto()
    CLUSTERED = auto()
    """No subjects, but rows that share a value share their looks and their target."""
    NOTHING = auto()


@dataclass
class Search:
    codes: np.ndarray
    found: list[Ids] = field(default_factory=list)
    unclear: list[Ids] = field(default_factory=list)
    clustered: list[Ids] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    ids: Ids
    naming: Naming
    is_code: bool
    endings: frozenset[str] = frozenset()
    """For the start of a code: what follows it."""


def _parts(rows: Rows, column: int, labels: np.ndarray, some: list[str]) -> Iterator[_Candidate]:
    name, distinct = rows.grid.names[column], set(labels)
    barcode = names.barcode_pattern(some)
    for pattern in [barcode] if barcode else [*names.part_patterns(some), names.ENDING]:
        search = re.compile(pattern).search
        if len({found and found[1] for found in map(search, some)}) == 1:
            continue
        matches = {label: found for label in distinct if (found := search(label))}
        picked = {label: found[1] for label, found in matches.items()}
        if len(set(picked.values())) == len(picked):
            continue
        parts = np.array([picked.get(label, "") for label in labels], dtype=object)
        ids = rows.ids(Part(column=name, pattern=pattern), column, parts)
        endings = {label[found.end(1) :] for label, found in matches.items()} - {""}
        yield _Candidate(
            ids, Naming.SUBJECT if barcode else Naming.UNKNOWN, True, frozenset(endings)
        )


def _gathers_like_rows(rows: Rows, column: int) -> bool:
    """A cheap test for a column of numbers whose name says nothing."""
    numbers = rows.grid.values[:, column][rows.chosen]
    values, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) < FEWEST_SUBJECTS or sizes.max() > _LARGEST_SHARE * len(numbers):
        return False
    if np.isnan(numbers).mean() >= OFTEN_BLANK and sizes.max() == 1:
        return bool((values == np.rint(values)).all())  # Perhaps an id on first rows only.
    if len(values) > _MOSTLY_DISTINCT * len(numbers) or sizes.max() == 1:
        return False
    some = np.flatnonzero(np.isin(numbers, values[spread_over(len(values), _SAMPLE)]))
    some = some[spread_over(len(some), _SAMPLE_ROWS)]
    first, second = random_pairs_within(numbers[some])
    return rows.resemblance.of_features((some[first], some[second]), column).exceeds(ALIKE)


def _candidates(rows: Rows, column: int, is_feature: bool) -> Iterator[_Candidate]:
    grid = rows.grid
    name, numbers = grid.names[column], grid.values[:, column]
    naming, has_words = names.naming_of(name), column in grid.words
    is_code = True
    if naming > Naming.RECORD and has_words and is_date(grid.words[column]):
        return
    if naming > Naming.RECORD and not has_words:
        if not _gathers_like_rows(rows, column):
            return
        if (np.isnan(numbers) | (numbers == np.rint(numbers))).all():
            is_code = not is_feature or _is_laid_out_as_ids(numbers)
        else:
            naming = Naming.OTHER
    labels = grid.labels(column)
    known = labels[labels != ""]
    if not len(known):
        return
    some = known[spread_over(len(known), _SAMPLE)].tolist()
    is_code = is_code and names.are_codes(some)
    if len(set(known)) < len(labels):
        yield _Candidate(rows.ids(Part(column=name), column, labels), naming, is_code)
    if is_code and not is_feature and naming != Naming.OTHER:
        yield from _parts(rows, column, labels, some)


def _is_laid_out_as_ids(numbers: np.ndarray) -> bool:
    """Unlike a measurement's values, ids come in blocks, skip no number, are even or are long."""
    known = numbers[~np.isnan(numbers)]
    values, sizes = np.unique(known, return_counts=True)
    is_count = np.ptp(values) < _SPAN_OF_COUNT * len(values)
    is_even = sizes.std() <= _EVEN_SIZES * sizes.mean()
    return bool(is_in_blocks(renumbered(known)) or is_even or is_count or values[0] >= LONG_ID)


def _neighbours(numbers: np.ndarray, kept: np.ndarray) -> Pairs:
    """Rows, each with a row of the next greater value."""
    order = kept[np.argsort(numbers[kept], kind="stable")]
    ordered = numbers[order]
    start = np.searchsorted(ordered, ordered, "right")
    has_next = start < np.count_nonzero(~np.isnan(ordered))
    start = start[has_next]
    end = np.searchsorted(ordered, ordered[start], "right")
    return order[has_next], order[np.random.default_rng(0).integers(start, end)]


class _Evidence:
    """For one candidate, among rows that are not yet known to share a subject."""

    def __init__(self, rows: Rows, ids: Ids, kept: np.ndarray) -> None:
        self.rows, self.ids, self.kept = rows, ids, kept
        self.groups = count(ids.codes)

    @cached_property
    def pairs(self) -> Pairs:
        first, second = random_pairs_within(self.ids.codes[self.kept])
        return self.kept[first], self.kept[second]

    @cached_property
    def features(self) -> Likeness:
        return self.rows.resemblance.of_features(self.pairs, self.ids.column)

    @cached_property
    def target(self) -> Likeness:
        return self.rows.resemblance.of_target(self.pairs)

    @property
    def same_target(self) -> bool:
        return self.target.exceeds(SAME_TARGET)

    def beyond_neighbours(self) -> Likeness:
        """Equal measurements make rows alike too, but hardly more than nearly equal ones do."""
        grid, column = self.rows.grid, self.ids.column
        if column in grid.words or self.ids.part.pattern or not self.features.exceeds(ALIKE):
            return self.features
        others = _neighbours(grid.values[self.rows.chosen, column], self.kept)
        resemblance = self.rows.resemblance
        if resemblance.of_features(others, column).share > _MEASURED * self.features.share:
            return Likeness()
        return resemblance.of_features(self.pairs, column, others)


def _judge_record(evidence: _Evidence) -> Verdict:
    """`id` and its like name a subject, unless they are a count that starts again."""
    ids, rows = evidence.ids, len(evidence.ids.codes)
    in_blocks = is_in_blocks(ids.codes)
    is_counter = (np.diff(numbers_in(ids.labels)) == 1).mean() > 0.5 and not in_blocks
    is_plausible = in_blocks or _FEW_ROWS * evidence.groups >= rows
    is_shown = evidence.features.exceeds(ALIKE) or evidence.same_target
    return Verdict.SUBJECTS if is_shown or (is_plausible and not is_counter) else Verdict.NOTHING


def _judge_start_of_code(evidence: _Evidence, endings: frozenset[str]) -> Verdict:
    """Replicates' endings are short and recur. Those after a site's code are serial numbers."""
    alike, same_target = evidence.features, evidence.same_target
    largest, is_many = np.bincount(evidence.ids.codes).max(), evidence.groups >= _FEWEST_UNNAMED
    if len(endings) > 2 * largest or all(map(names.is_serial, endings)):
        return Verdict.UNCLEAR if same_target or alike.exceeds(_VERY_ALIKE) else Verdict.NOTHING
    if same_target or (is_many and (largest <= _FEW_ROWS or alike.exceeds(_VERY_ALIKE))):
        return Verdict.SUBJECTS
    return Verdict.UNCLEAR if alike.exceeds(_FAIRLY_ALIKE) else Verdict.NOTHING


def _judge_unnamed(evidence: _Evidence, candidate: _Candidate) -> Verdict:
    alike, is_many = evidence.beyond_neighbours(), evidence.groups >= _FEWEST_UNNAMED
    could_leak = evidence.same_target and alike.exceeds(ALIKE)
    if candidate.naming == Naming.OTHER:
        return Verdict.CLUSTERED if could_leak else Verdict.NOTHING
    if could_leak or (is_many and alike.exceeds(_VERY_ALIKE)):
        return Verdict.SUBJECTS if candidate.is_code and is_many else Verdict.UNCLEAR
    if candidate.is_code and evidence.groups >= _MANY_GROUPS and alike.exceeds(ALIKE):
        if alike.exceeds(_FAIRLY_ALIKE):
            return Verdict.SUBJECTS
        return Verdict.UNCLEAR if evidence.target.exceeds(_FAIRLY_ALIKE) else Verdict.NOTHING
    return Verdict.NOTHING


def _judge(evidence: _Evidence, candidate: _Candidate, classes: int) -> Verdict:
    ids, naming, kept = candidate.ids, candidate.naming, evidence.kept
    sizes = np.bincount(ids.codes)
    if count(ids.codes[kept]) == len(kept) or len(sizes) <= 2:
        return Verdict.NOTHING
    is_many = len(sizes) >= FEWEST_SUBJECTS
    if naming == Naming.SUBJECT or (naming == Naming.BARE_PERSON and is_many):
        return Verdict.SUBJECTS
    if naming <= Naming.RECORD:
        if is_many:
            return _judge_record(evidence)
        return Verdict.UNCLEAR if evidence.features.exceeds(ALIKE) else Verdict.NOTHING
    if not is_many or len(sizes) <= classes or sizes.max() > _LARGEST_SHARE * sizes.sum():
        return Verdict.NOTHING
    if candidate.endings:
        return _judge_start_of_code(evidence, candidate.endings)
    return _judge_unnamed(evidence, candidate)


def search_subjects(
    rows: Rows, columns: list[int], features: set[int], copies: np.ndarray, classes: int
) -> Search:
    """Try the surest names first, then the finest groups. Each must add to those before it."""
    candidates = [one for at in columns for one in _candidates(rows, at, at in features)]
    candidates.sort(key=lambda one: (one.naming, not one.is_code, -count(one.ids.codes)))
    search = Search(np.arange(len(copies)))
    for candidate in candidates:
        ids, is_named = candidate.ids, candidate.naming <= Naming.BARE_PERSON
        known = search.codes if candidate.naming <= Naming.RECORD else merged(search.codes, copies)
        evidence = _Evidence(rows, ids, first_rows(known))
        if (verdict := _judge(evidence, candidate, classes)) == Verdict.NOTHING:
            continue
        is_settled = any(((one.labels != "") & (ids.labels != "")).any() for one in search.found)
        if is_settled and not is_named and not _widens(rows, candidate, search):
            # Subjects are known, so these are families, sites or batches.
            if evidence.same_target and evidence.features.exceeds(ALIKE):
                search.clustered.append(ids)
        elif verdict == Verdict.SUBJECTS:
            codes = merged(search.codes, ids.codes)
            if is_settled and 2 * count(codes) < min(count(search.codes), count(ids.codes)):
                search.unclear += [*search.found, ids]
            else:
                search.codes = codes
                search.found.append(ids)
        else:
            (search.unclear if verdict == Verdict.UNCLEAR else search.clustered).append(ids)
    return search


def _widens(rows: Rows, candidate: _Candidate, search: Search) -> bool:
    """Whether what was found are the samples of this candidate's subjects, such as their eyes."""
    if any(names.naming_of(one.part.column) <= Naming.BARE_PERSON for one in search.found):
        return False
    evidence = _Evidence(rows, candidate.ids, first_rows(search.codes))
    is_small = _FEW_ROWS * evidence.groups >= count(search.codes)
    is_shown = evidence.same_target or evidence.features.exceeds(_VERY_ALIKE)
    return candidate.is_code and is_small and is_shown
