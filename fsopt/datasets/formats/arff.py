"""Weka's ARFF. SciPy's reader refuses string attributes, sparse rows and non-ASCII levels."""

import re

from fsopt.datasets.cells.declared import Declared
from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.formats.content import Content, Reading, Written
from fsopt.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)")
_CELL = re.compile(rf"(?:^|[,\t])\s*((?:[0-9]+ +)?(?:{_QUOTED})|[^,\t%]*)")


def _unquote(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell[:1] in ("'", '"') else cell


def _cells(line: str) -> list[str]:
    if any(mark in line for mark in "'\"%\t"):
        return [_unquote(cell) for cell in _CELL.findall(line)]
    return line.split(",")


def read(text: str, origin: str, reading: Reading) -> Content:
    lines = [line.strip() for line in text.splitlines()]
    start = next((at for at, line in enumerate(lines) if line.lower().startswith("@data")), None)
    attributes = [found for line in lines[:start] if (found := _ATTRIBUTE.match(line))]
    if start is None or not attributes:
        raise InputError(f"{origin} starts as ARFF, but lacks its @attribute or @data lines.")
    check_size(origin, len(lines) - start, len(attributes))
    names = [_unquote(found[1]) for found in attributes]
    nominal = frozenset(_unquote(found[1]) for found in attributes if found[2].startswith("{"))
    # A sparse row leaves out zeros, and the zero of a nominal attribute is its first level.
    zeros = [_cells(a[2].strip("{} "))[0] if a[2].startswith("{") else "0" for a in attributes]
    rows: list[list[str]] = [*[[]] * start, names]
    for line in lines[start + 1 :]:
        if line.startswith("{"):
            rows.append(zeros.copy())
            for cell in filter(str.strip, _CELL.findall(line.strip("{}"))):
                position, _, value = cell.partition(" ")
                if not position.isdecimal() or int(position) >= len(names):
                    raise InputError(
                        f"{origin}, row {len(rows)}: {cell!r} is not a column's index and a value."
                    )
                rows[-1][int(position)] = _unquote(value)
        else:
            rows.append([] if line.startswith("%") else _cells(line))
    target = next((name for name in names if name.lower() == "class"), names[-1])
    return Content(Written(rows, start + 1, "."), Declared({"target": target}, nominal))
