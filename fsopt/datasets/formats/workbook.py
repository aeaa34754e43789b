"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from functools import partial
from itertools import chain

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fsopt.datasets.cells.limits import MAX_BYTES, check_size
from fsopt.datasets.cells.values import spell, tidy, value_of
from fsopt.datasets.formats.content import HEAD_ROWS, Content, Reading, Row, Written
from fsopt.errors import InputError, choices

_DATA_SHARE = 0.5
"""A sheet with no more of the largest one's cells is a cover or a code book."""
_TITLE_ROWS = HEAD_ROWS // 4
"""A sheet's header is this near its top."""


def _check_extent(data: bytes, origin: str) -> None:
    """Calamine allocates a sheet's whole rectangle, so one far-off cell can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{origin} unpacks to more than 1 GiB. Save the table as CSV.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    last = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', part.read(4096))
                if last:
                    width = sum((c - 64) * 26**power for power, c in enumerate(last[1][::-1]))
                    check_size(origin, int(last[2]), width)


def _holds(sheet: CalamineSheet, name: str) -> bool:
    cells = chain.from_iterable(sheet.to_python(nrows=_TITLE_ROWS))
    return any(spell(value_of(cell, ".")).casefold() == name.casefold() for cell in cells)


def _pick(data: bytes, origin: str, reading: Reading) -> tuple[CalamineSheet, bool]:
    """The sheet to read, and whether another might have been meant."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # Calamine cannot list the merged cells of OpenDocument files.
    load = partial(book.get_sheet_by_name, load_merged_cells=b"opendocument" not in data[:200])
    names = book.sheet_names
    if reading.sheet:
        found = [name for name in names if tidy(name).casefold() == tidy(reading.sheet).casefold()]
        found = found or [name for at, name in enumerate(names, 1) if str(at) == reading.sheet]
        if not found:
            hint = choices(reading.sheet, names)
            raise InputError(f"sheet: {origin} has no sheet {reading.sheet!r}. {hint}")
        return load(found[0]), False
    sheets = [
        load(about.name)
        for about in book.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{origin} has no rows of data.")
    # A cover or a code book may name the column too, but is the smaller sheet.
    likely = [sheet for sheet in sheets if reading.wanted and _holds(sheet, reading.wanted)]
    likely = likely or sheets
    most = max(sheet.height * sheet.width for sheet in likely)
    return next(s for s in likely if s.height * s.width > _DATA_SHARE * most), len(sheets) > 1


def _rows(sheet: CalamineSheet) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    # A label merged down a column is stored in its first row only, but belongs to them all.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return list(rows)


def read(data: bytes, origin: str, reading: Reading) -> Content:
    if data.startswith(b"PK"):
        _check_extent(data, origin)
    sheet, has_others = _pick(data, origin, reading)
    note = f"Sheet {sheet.name!r} of {origin} was read. `sheet:` chooses another."
    return Content(Written(_rows(sheet)), notes=(note,) if has_others else ())
