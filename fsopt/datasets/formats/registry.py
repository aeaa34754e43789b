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


# Version 4 has no signature. It starts with a matrix's type, rows, columns, whether it is complex,
# and the length of its name, in either byte order.
_MATLAB_4 = (
    rb"([\x00-\x34]\x00{3}.{8}[\x00\x01]\x00{3}[\x02-\x40]\x00{3}"
    rb"|\x00\x00[\x03\x04].{9}\x00{3}[\x00\x01]\x00{3}[\x02-\x40])[A-Za-z]\w*\x00"
)
# Comments and rows of zeros, and then a whole line of labels and index:value.
_LIBSVM = (
    r"(?:\s*+(?:#[^\r\n]*+|[-+.0-9]++(?=[ \t]*[\r\n])))*+\s*+[-+.,0-9eE]++"
    r"(?:[ \t]++(?:qid|[0-9]++):(?:[-+.0-9eE]++|(?i:nan)))++[ \t]*+(?:[#\r\n]|\Z)"
)
DELIMITED = Format("CSV, TSV", "delimited", "")
"""For text that is of no other format."""
FORMATS = (
    Format("Excel", "workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    Format("ARFF", "arff", r"(?i)(?:\s*+%[^\r\n]*+)*+\s*@(relation|attribute)"),
    Format("MATLAB", "matlab", rb"(?s)MATLAB (5\.0|7\.3) MAT|" + _MATLAB_4),
    # The zero byte tells it from a text table whose first column is the gene PAR1.
    Format("Parquet", "parquet", rb"(?s)PAR1.{0,4091}\x00"),
    Format("SPSS", "spss", rb"(?s)\$FL[23].{60,63}\x00|.{456,480}SPSSPORT"),
    Format("Stata", "stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00\x01]"),
    Format("SAS", "sas", rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB(RARY|V8)"),
    Format("R", "r_data", rb"RD[XBA][23]\r?\n|[XB]\n[\x00\x02\x03]\x00\x00|A\r?\n[23]\r?\n\d{6}"),
    Format("AnnData", "h5ad", rb"\x89HDF\r\n\x1a\n"),
    Format("GCT", "gct", r'"?#1\.[23]"?[\t ,;]*[\r\n]'),
    Format("LIBSVM", "libsvm", _LIBSVM),
    Format("a GEO series matrix", "series_matrix", r'"?!Series_'),
)


def format_of(data: Any) -> Format | None:
    """Among the binary formats for bytes, and among the others for text."""
    kind = (one for one in FORMATS if type(one.start) is type(data))
    return next((one for one in kind if re.match(one.start, data)), None)


def format_names() -> str:
    *others, last = (one.name for one in (DELIMITED, *FORMATS))
    return f"{', '.join(others)} or {last}"
