"""From the rows of a text file or a sheet to a frame."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from fsopt.datasets.cells import decimal_evidence, value_of
from fsopt.datasets.frame import FixableError, Frame, check_size, no_words, numbered
from fsopt.datasets.header import (
    HEAD_ROWS,
    Reading,
    Row,
    filled,
    find_header,
    is_word,
    shape,
    with_row_names,
)
from fsopt.errors import InputError
from fsopt.wording import counted

_SUMMARY = re.compile(
    r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|sem|min|max|count) ?:?"
)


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
            if not filled(row) or str(row[0]).startswith("#"):
                continue
            is_footer = not any(len(later) >= least for later in islice(body, index, None))
            if is_footer and is_word(value_of(row[0], decimal)) and filled(row) == 1:
                continue
            if len(row) < least or filled(row[width:]):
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
            and shape(cells[row]) not in map(shape, cells[:3])
        )
        if not (is_remark or _SUMMARY.fullmatch(cells[row])):
            break
        data[row] = False
    if data.all() or not data.any():
        return frame
    lines = ", ".join(map(str, frame.lines[~data][:8]))
    note = f"Left out as units, headings, totals or remarks: row {lines} of {frame.origin}."
    return replace(frame.take_rows(data), notes=[note])
