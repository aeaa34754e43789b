"""What a column's name says about it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

SAMPLE = "sample"
"""The column that holds the names of a matrix's samples."""
FEWEST_SUBJECTS = 5
"""A column with fewer values is a category, whatever its name."""
_THING = "subject|patient|participant|person|mouse|rat|animal|donor|sample|specimen|record|case"
_SERIAL = "s|sl|sr|serial|row|hospital|chart|study|accession|barcode"
_ID_NAME = re.compile(
    rf"(.* )?(id|identifier|uuid)|id (of|no|number|code|ref|{_THING})( .*)?|mrn|barcode"
    rf"|({_THING}|gene|probe|entrez) ?id|({_THING}|{_SERIAL}) ?(no|nr|num|number|code|name|#)"
    r"|编号|序号|住院号"
)
_SUBJECT_NAME = re.compile(f"{_THING}|name|pid")
_ROW_NAME = re.compile(r"no|nr|#|index|row|unnamed \d+")


def spaced(name: str) -> str:
    """A name's words, in lower case."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub("(?<=[a-z])(?=I[Dd]$)", " ", name))).casefold()


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(words := spaced(name)) or _SUBJECT_NAME.fullmatch(words))


def is_named_as_id(name: str, labels: Sequence[str] | np.ndarray) -> bool:
    words = spaced(name)
    if _ID_NAME.fullmatch(words):
        return True
    # "Patient" may be yes or no, and NO is nitric oxide.
    if _SUBJECT_NAME.fullmatch(words):
        return len(set(labels)) >= min(FEWEST_SUBJECTS, len(labels))
    return bool(_ROW_NAME.fullmatch(words)) and name != "NO" and len(set(labels)) == len(labels)


def distinct(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name, since several probes often share one gene symbol."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result


def is_numbered(name: str) -> bool:
    return bool(re.fullmatch("x[0-9]+", name))


def numbered(width: int) -> list[str]:
    """Names for the columns of a file that has none."""
    return [f"x{position}" for position in range(1, width + 1)]
