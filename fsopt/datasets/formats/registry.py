"""The formats that are read. To add one, write its `read` function and list it here."""

import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from fsopt.datasets.formats.content import Content, Reading


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    """In this package, and imported on use. It has `read(data, origin, reading) -> Content`."""
    start: bytes | str
    """A pattern for the file's start. `read` gets bytes if this is bytes, and otherwise text."""

    def read(self, data: bytes | str, origin: str, reading: Reading) -> Content:
        return resolve_name(f"{__package__}.{self.module}:read")(data, origin, reading)


DELIMITED = Format("CSV, TSV", "delimited", "")
"""For text that is of no other format."""
FORMATS = (
    Format("Excel", "workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("ARFF", "arff", r"(?i)(?:\s*+%.*+)*+\s*@(relation|attribute)"),
    Format("MATLAB", "matlab", rb"MATLAB (5\.0|7\.3) MAT"),
    # The zero byte tells it from a text table whose first column is the gene PAR1.
    Format("Parquet", "parquet", rb"(?s)PAR1.{0,4091}\x00"),
    Format("a GEO series matrix", "series_matrix", r'"?!Series_'),
)


def format_of(data: Any) -> Format | None:
    """Among the binary formats for bytes, and among the others for text."""
    kind = (one for one in FORMATS if type(one.start) is type(data))
    return next((one for one in kind if re.match(one.start, data)), None)


def format_names() -> str:
    *others, last = (one.name for one in (DELIMITED, *FORMATS))
    return f"{', '.join(others)} or {last}"
