"""What a column's name and the form of its cells say about whether it names subjects."""

import re
from enum import IntEnum

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import FEWEST_SUBJECTS, is_id_name, spaced
from fsopt.datasets.spec import Part

EDGE_COLUMNS = 50
"""In a wide table, an id is looked for this far from either end."""
OFTEN_BLANK = 1 / 3
"""More empty ids than lost ones would leave, so they stand for merged cells."""
_PERSON = (
    "subject|subj|patient|pat|pt|participant|person|individual|volunteer|mouse|rat|animal|donor"
    "|child|infant|user|proband|paciente|patienten"
)
_TAG = "id|ids|identifier|no|nr|num|number|code|key|ref|uid|uuid|barcode|#"
_SUBJECT = re.compile(
    rf"(.* )?({_PERSON})( ?(visit|study|unique))? ?({_TAG})|({_TAG}) ?(of )?({_PERSON})"
    r"|mrn|pid|ptid|usubjid|medical record (no|number)|(患者|病人|受试者)(编号|id)|住院号|病案号"
)
_BARE_PERSON = re.compile(_PERSON)
_RECORD = re.compile(rf"((sample|specimen|record|case|study|unique) ?)?({_TAG})|sample|record|case")
_OTHER = re.compile(
    r"(.* )?(site|cent(er|re)|hospital|clinic|ward|batch|plate|run|lane|chip|scanner|device|lab"
    r"|doctor|physician|surgeon|nurse|rater|operator|cohort|country|region|city|zip|cage|tissue"
    r"|(first|given|last|family) ?name|surname|forename|complaints?|symptoms?|diagnosis|icd\d*"
    r"|comments?|notes?|remarks?|description|age|height|weight|bmi|spacing|thickness|dose|year"
    r"|date|time|day|week|month|visit|type|stage|grade|score)( .*)?"
)
_TCGA = r"^(TCGA[-_.]\w\w[-_.][A-Za-z0-9]{4})"
_SEPARATOR, _PART = "[-_. /]", "[^-_. /]+"
ENDING = f"{_SEPARATOR}(.+)$"
"""The subject may also come last, as in tumour_P01."""
_MOST_PARTS = 5
"""No code has more parts after its subject, and each one tried costs time."""
_MOST_SPACES = 2
"""A label with more spaces is a sentence."""
_CODED_SHARE = 0.9
"""Short of 1, since a few ids are typed as words."""


class Naming(IntEnum):
    """From the surest sign of a subject to the surest sign of none."""

    SUBJECT = 0
    """patient_id"""
    BARE_PERSON = 1
    """patient, which may also hold yes and no"""
    RECORD = 2
    """id or sample_id, which may also count the rows"""
    UNKNOWN = 3
    OTHER = 4
    """site_id, age, first name"""


def naming_of(name: str) -> Naming:
    words = spaced(name)
    if _SUBJECT.fullmatch(words):
        return Naming.SUBJECT
    if _BARE_PERSON.fullmatch(words):
        return Naming.BARE_PERSON
    if _RECORD.fullmatch(words) and is_id_name(name):
        return Naming.RECORD
    return Naming.OTHER if _OTHER.fullmatch(words) else Naming.UNKNOWN


def subject_by_name(grid: Grid) -> Part | None:
    """The one column that is best named for a subject, among those whose values repeat."""
    edges = [] if grid.places.turned else grid.names[:EDGE_COLUMNS] + grid.names[-EDGE_COLUMNS:]
    found: dict[Naming, list[str]] = {}
    for name in {*edges, *grid.annotations.intersection(grid.positions)}:
        if (naming := naming_of(name)) <= Naming.RECORD:
            labels = grid.labels(grid.positions[name])
            fewest = 1 if naming == Naming.SUBJECT else FEWEST_SUBJECTS
            if fewest <= len(set(labels) - {""}) < len(labels):
                found.setdefault(naming, []).append(name)
    best = found[min(found)] if found else []
    return Part(column=best[0]) if len(best) == 1 else None


def rows_above(is_blank: np.ndarray) -> np.ndarray:
    """For each row, itself or else the nearest one above it that has an id."""
    return np.maximum.accumulate(np.where(is_blank, 0, np.arange(len(is_blank))))


def are_codes(labels: list[str]) -> bool:
    """P01 or 309_1, as against words and sentences."""
    coded = sum(
        bool(re.search(r"\d", label)) and label.count(" ") <= _MOST_SPACES for label in labels
    )
    return coded >= _CODED_SHARE * len(labels)


def is_serial(ending: str) -> bool:
    """001 or B204, where a replicate or a visit would be 1, V2 or left."""
    return bool(re.search(r"[0-9]{3}", ending))


def barcode_pattern(labels: list[str]) -> str | None:
    """For codes whose layout is a standard: the pattern that picks the subject."""
    return _TCGA if all(re.match(_TCGA, label) for label in labels) else None


def part_patterns(labels: list[str]) -> list[str]:
    """Patterns for the parts of a code that could be its subject, the longest first."""
    patterns = []
    fewest = min(len(re.findall(_SEPARATOR, label)) for label in labels)
    if fewest:
        patterns.append(f"^(.+){_SEPARATOR}")
        patterns += [
            f"^(.+)(?:{_SEPARATOR}{_PART}){{{cut}}}$"
            for cut in range(2, min(fewest, _MOST_PARTS) + 1)
        ]
    patterns.append(r"^(\D*\d+)[A-Za-z]")
    return [pattern for pattern in patterns if all(re.match(pattern, label) for label in labels)]
