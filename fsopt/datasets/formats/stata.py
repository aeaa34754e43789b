"""Stata's .dta."""

import re
from dataclasses import replace

from fsopt.datasets.formats.content import Coded, Content, Reading
from fsopt.datasets.formats.readstat import StatisticsFile

_UNICODE = re.compile(rb"<stata_dta><header><release>(?!117)")
"""Files from before Stata 14 do not say what their encoding is."""
_USUAL_ENCODING = "cp1252"


def read(data: bytes, origin: str, reading: Reading) -> Content:
    encoding = None if _UNICODE.match(data) else reading.encoding or _USUAL_ENCODING
    table = StatisticsFile("read_dta", data, origin, replace(reading, encoding=encoding)).columns()
    levels = (level for one in table.columns if isinstance(one, Coded) for level in one.levels)
    is_ascii = "".join(map(str, [*table.names, *levels])).isascii()
    guessed = None if reading.encoding or is_ascii else encoding
    return replace(table.content(), guessed_encoding=guessed)
