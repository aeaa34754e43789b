"""SPSS's system files (.sav, .zsav) and portable files (.por)."""

from dataclasses import replace

from fsopt.datasets.formats.content import Content, Reading
from fsopt.datasets.formats.readstat import StatisticsFile


def read(data: bytes, origin: str, reading: Reading) -> Content:
    if data.startswith(b"$FL"):
        file = StatisticsFile("read_sav", data, origin, reading)
    else:
        # A portable file has its own table of characters.
        file = StatisticsFile("read_por", data, origin, replace(reading, encoding=None))
    return file.columns().content()
