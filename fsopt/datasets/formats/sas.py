"""SAS's data sets (.sas7bdat), with a catalogue's value labels, and transport files (.xpt)."""

import re
from pathlib import Path

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.formats.choosing import choose_table
from fsopt.datasets.formats.content import Content, Reading
from fsopt.datasets.formats.readstat import StatisticsFile
from fsopt.errors import InputError, import_extra

_RECORD_BYTES = 80
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)  HEADER RECORD")


def _read_transport(data: bytes, origin: str, reading: Reading) -> Content:
    if len(data) % _RECORD_BYTES:
        raise InputError(f"{origin} was cut short, or copied as text. Copy it again.")
    # The library takes the members after the first for more of its rows.
    starts = [found.start() for found in _MEMBER.finditer(data)]
    files, lengths = {}, {}
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        file = StatisticsFile("read_xport", data[: starts[0]] + data[start:end], origin, reading)
        name = file.about.table_name or ""
        files[name], lengths[name] = file, end - start

    def holds(member: str, column: str) -> bool:
        return column in map(str.casefold, files[member].about.column_names)

    name, notes = choose_table(lengths, holds, origin, reading)
    widths = files[name].about.variable_storage_width.values()
    check_size(origin, lengths[name] // sum(widths), len(widths))
    return files[name].columns().content(*notes)


def _catalogue(path: Path | None) -> Path | None:
    """The one named after the data set, or else the one that SAS writes by default."""
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    return next(filter(Path.is_file, beside), None)


def read(data: bytes, origin: str, reading: Reading) -> Content:
    if data.startswith(b"HEADER"):
        return _read_transport(data, origin, reading)
    file = StatisticsFile("read_sas7bdat", data, origin, reading)
    if (catalogue := _catalogue(reading.path)) is None:
        return file.columns().content()
    library = import_extra("pyreadstat", "formats")
    try:
        formats = library.read_sas7bcat(catalogue, **file.options)[1].value_labels
    except (library.ReadstatError, UnicodeError) as error:
        raise InputError(
            f"{catalogue.name}, the catalogue beside {origin}, cannot be read ({error}). "
            "Move it away to use the codes without their labels."
        ) from error
    # A column's format may carry a width, as in SEXF8.
    uses = {name: used.rstrip("0123456789.") for name, used in file.about.variable_to_label.items()}
    labels = {name: formats[used] for name, used in uses.items() if used in formats}
    notes = [f"The value labels of {origin} are from {catalogue.name}."] if labels else []
    return file.columns(labels).content(*notes)
