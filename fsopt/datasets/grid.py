"""From the rows of a text file or a sheet to a frame: titles, header, body and footer."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from fsopt.datasets.cells import MISSING_AMONG_NUMBERS, decimal_evidence, spell, tidy, value_of
from fsopt.datasets.frame import FixableError, Frame, check_size, counted, no_words, numbered
from fsopt.errors import InputError

Row = Sequence[Any]
HEAD_ROWS = 100
_HEAD_COLUMNS = 200
_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|sem|min|max|count) ?:?"
)


@dataclass(frozen=True)
class Reading:
    """The spec's keys that say how to read one file."""

    sheet: str | None = None
    header: bool | int | None = None
    decimal: str | None = None
    encoding: str | None = None
    features_in_rows: bool = False
    wanted: str | None = None
    """A column that the table should have, which tells it from a workbook's other sheets."""


def decimal_mark(cells: Iterable[Any], origin: str, reading: Reading, delimiter: str) -> str:
    if reading.decimal:
        return reading.decimal
    mark, ambiguous = decimal_evidence(cell for cell in cells if isinstance(cell, str))
    if mark is None and ambiguous and ("," in ambiguous or delimiter == ";"):
        raise FixableError(
            f"{origin}: {ambiguous!r} could have a decimal mark or a thousands separator, and no "
            'other cell settles it. Set `decimal: "."` or `decimal: ","`.',
            decimal="," if "," in ambiguous and delimiter != "," else ".",
        )
    return mark or "."


def _filled(row: Row) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in row)


def _is_word(value: float | str) -> bool:
    return isinstance(value, str) and value.casefold() not in MISSING_AMONG_NUMBERS


def _is_number(value: float | str) -> bool:
    return not isinstance(value, str) and not math.isnan(value)


def _shape(word: str) -> str:
    return re.sub("[0-9]+", "0", word)


def _is_header(first: list[float | str], body: list[list[float | str]]) -> bool:
    """Whether `first` names the columns of `body`, or is one more row of it."""
    steps = np.diff([value for value in first if _is_number(value)])
    if len(steps) >= max(2, min(4, len(first) - 1)) and first[0] in (0, 1) and (steps == 1).all():
        return True
    names = data = 0
    for position, value in enumerate(first):
        if not (isinstance(value, str) and _is_word(value)):
            continue
        below = [row[position] for row in body if position < len(row)]
        words = [cell for cell in below if isinstance(cell, str)]
        if sum(map(_is_number, below)) > len(words):
            if value[0] not in "<>#":
                return True
        elif _shape(value) in map(_shape, words):
            data += 1
        else:
            names += 1
    return names > data


def find_header(
    rows: Sequence[Row], reading: Reading, decimal: str
) -> tuple[int, list[str] | None]:
    """The index of the body's first row, and the column names if the file has them."""
    if reading.header and reading.header is not True:
        start = reading.header - 1
        return start + 1, _names(rows[start]) if start < len(rows) else []
    used = list(islice((index for index, row in enumerate(rows) if _filled(row[:999])), HEAD_ROWS))
    if not used:
        return len(rows), []
    ends = [[*row[:_HEAD_COLUMNS], *row[_HEAD_COLUMNS:][-2:]] for row in (rows[i] for i in used)]
    head = [[value_of(cell, decimal) for cell in row] for row in ends]
    fills = [_filled(row) for row in ends]
    usual = sorted(fills)[len(fills) * 3 // 4]

    def is_title(at: int) -> bool:
        if fills[at] < min(2, usual) or str(head[at][0]).startswith("# "):
            return fills[at] < usual
        words = sum(map(_is_word, head[at]))
        if fills[at] < 0.7 * usual and fills[at] < usual - 1:
            return 2 * words >= fills[at]
        # Group names above the column names: the next row has more distinct words.
        after = head[at + 1] if at + 2 < len(head) else []
        return (
            not any(map(_is_number, after))
            and len(set(filter(_is_word, after))) > len(set(ends[at]) - {""})
            and (
                fills[at] + reading.features_in_rows < fills[at + 1]
                or len(set(ends[at])) < len(ends[at])
            )
            and _is_header(after, head[at + 2 :])
        )

    at = next((at for at in range(len(head)) if not is_title(at)), 0)
    start = used[at]
    headed = _is_header(head[at], head[at + 1 :]) if reading.header is None else reading.header
    if not (headed or (reading.header is None and reading.features_in_rows and _corner(head[at]))):
        return start, None
    names = _names(rows[start])
    if at and used[at - 1] == start - 1 and fills[at - 1] > 1:
        # A name that spans both header rows is stored in the upper one.
        above = _names(rows[start - 1])
        names = [name or "".join(above[j : j + 1]) for j, name in enumerate(names)]
    return start + 1, names


def _corner(row: list[float | str]) -> bool:
    """Whether the first cell is empty, as above the row names of a matrix."""
    return not isinstance(row[0], str) and math.isnan(row[0])


def _names(row: Row) -> list[str]:
    return [tidy(cell) if isinstance(cell, str) else spell(value_of(cell, ".")) for cell in row]


def with_row_names(names: list[str] | None, body: Sequence[Row]) -> list[str] | None:
    """R writes no name above its row names, so its header is one cell short."""
    rows = [row for row in body[:HEAD_ROWS] if row]
    if not names or len(names) < 2 or any(len(row) != len(names) + 1 for row in rows):
        return names
    first = [value_of(row[0], ".") for row in rows]
    # Anything else could be the whole part of a number that a decimal comma has split.
    is_counted = len(rows) > 2 and first == list(range(1, len(rows) + 1))
    is_named = is_counted or all(map(_is_word, first))
    has_last = any(_filled(row[-1:]) for row in rows)
    return ["", *names] if has_last and is_named and len(set(first)) == len(rows) else names


def frame_of_rows(rows: Sequence[Row], origin: str, reading: Reading, decimal: str) -> Frame:
    start, names = find_header(rows, reading, decimal)
    body = rows[start:]
    names = with_row_names(names, body)
    if names is None:
        width = least = Counter(len(row) for row in body if row).most_common(1)[0][0]
    else:
        width, least = len(names), max((j + 1 for j, name in enumerate(names) if name), default=0)
    check_size(origin, len(body), width)
    values = np.full((len(body), width), np.nan)
    words: dict[int, np.ndarray] = {}
    for index, row in enumerate(body):
        if not least <= len(row) <= width:
            if not _filled(row) or str(row[0]).startswith("#"):
                continue
            is_footer = not any(len(later) >= least for later in islice(body, index, None))
            if is_footer and _is_word(value_of(row[0], decimal)) and _filled(row) == 1:
                continue
            if len(row) < least or _filled(row[width:]):
                raise InputError(
                    f"{origin}, row {start + index + 1}: it has {counted(len(row), 'cell')}, where "
                    f"the table has {width:,}. Look for a stray separator or quote, a second "
                    "table, or a file that was cut short. `header:` gives the header's row number."
                )
        parsed = [value_of(cell, decimal) for cell in row[:width]]
        for column in [j for j, value in enumerate(parsed) if type(value) is str]:
            if column not in words:
                words[column] = no_words(len(body))
            words[column][index], parsed[column] = parsed[column], math.nan
        values[index, : len(parsed)] = parsed
    return framed(values, words, names, start, origin, reading, decimal)


def framed(
    values: np.ndarray,
    words: dict[int, np.ndarray],
    names: list[str] | None,
    start: int,
    origin: str,
    reading: Reading,
    decimal: str,
) -> Frame:
    """The frame of a parsed body, without its empty margins and the rows that are not data."""
    blank = np.isnan(values)
    for column, cells in words.items():
        blank[:, column] &= cells == ""
    frame = Frame(
        origin=origin,
        names=names or [""] * values.shape[1],
        values=values,
        words={column: cells for column, cells in words.items() if cells.any()},
        lines=np.arange(len(values)) + start + 1,
        headed=names is not None,
        decimal=decimal,
    )
    empty = blank.all(axis=0)
    spare = [column for column, name in enumerate(frame.names) if not name and empty[column]]
    if names is None:
        # Without names, an empty column in the middle still holds its place.
        inside = np.flatnonzero(~empty)
        spare = [j for j in spare if not (len(inside) and inside[0] < j < inside[-1])]
        spare = [] if reading.header is False and len(values) < 5 else spare
    fills = (~blank).sum(axis=1)
    frame, fills = frame.without(spare).take_rows(fills > 0), fills[fills > 0]
    if not len(frame.values):
        raise InputError(f"{origin} has no rows of data.")
    named = [name or f"unnamed {j + 1}" for j, name in enumerate(frame.names)]
    frame = replace(frame, names=named if frame.headed else numbered(len(named)))
    return frame if reading.features_in_rows else _without_margins(frame, fills)


def _without_margins(frame: Frame, fills: np.ndarray) -> Frame:
    """Leave out a row of units, repeats of the header, and totals or remarks at the foot."""
    words = dict(sorted(frame.words.items()))
    if not words:
        return frame
    numeric = ~np.isnan(frame.values[1 : HEAD_ROWS + 1]).all(axis=0)
    data = ~np.logical_and.reduce([cells == frame.names[j] for j, cells in words.items()])
    data |= ~np.isnan(frame.values).all(axis=1)
    units = sum(bool(cells[0]) for j, cells in words.items() if numeric[j])
    recurs = any(cells[0] and cells[0] in cells[1:] for j, cells in words.items() if not numeric[j])
    if (
        frame.headed
        and 2 * units > numeric.sum()
        and np.isnan(frame.values[0]).all()
        and not recurs
    ):
        data[0] = False
    for row in range(len(data) - 1, max(2, len(data) - 20), -1):
        cells = next((cells for cells in words.values() if cells[row]), None)
        if cells is None or (cells == cells[row]).sum() > 1:
            break
        is_remark = (
            fills[row] <= min(2, len(frame.names) // 3)
            and cells is words.get(0)
            and _shape(cells[row]) not in map(_shape, cells[:3])
        )
        if not (is_remark or _SUMMARY.fullmatch(cells[row])):
            break
        data[row] = False
    if data.all():
        return frame
    lines = ", ".join(map(str, frame.lines[~data][:8]))
    note = f"Left out as units, headings, totals or remarks: row {lines} of {frame.origin}."
    return replace(frame.take_rows(data), notes=[note])
