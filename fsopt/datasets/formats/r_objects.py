"""R's objects, as the rdata library parses them.

Its own conversion is not used: that takes every object of a workspace before any size is known,
and drops repeated column names and the classes that tell dates from numbers.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from fsopt.datasets.cells.limits import MAX_CELLS, check_size
from fsopt.errors import InputError, import_extra

_NUMBERS = ("LGL", "INT", "REAL")
_MISSING_INTEGER64 = -(2**63)


class RObject:
    def __init__(self, parsed: Any, decode: Callable[[Any], str | None]) -> None:
        self._parsed, self._decode = parsed.referenced_object or parsed, decode
        self.type: str = self._parsed.info.type.name

    def __len__(self) -> int:
        return len(self._parsed.value) if self.is_vector or self.type == "VEC" else 0

    @property
    def is_vector(self) -> bool:
        return self.type in (*_NUMBERS, "STR")

    @cached_property
    def attributes(self) -> dict[str, "RObject"]:
        pairs = self._parsed.attributes
        return dict(RObject(pairs, self._decode).items()) if pairs else {}

    def items(self) -> Iterator[tuple[str, "RObject"]]:
        """The members of a list or a workspace, with their names."""
        if self.type == "VEC":
            names = self.texts("names")
            for at, member in enumerate(self._parsed.value):
                yield names[at] if names else "", RObject(member, self._decode)
        pair = self._parsed
        while pair.info.type.name == "LIST":
            symbol = pair.tag and (pair.tag.referenced_object or pair.tag)
            name = self._decode(symbol.value) if symbol else None
            yield name or "", RObject(pair.value[0], self._decode)
            pair = pair.value[1]

    def texts(self, attribute: str) -> list[str]:
        found = self.attributes.get(attribute)
        return [] if found is None else found.as_texts()

    def as_texts(self) -> list[str]:
        return [text or "" for text in self.values()] if self.type == "STR" else []

    def values(self) -> Any:
        """A list of strings with None for NA, or an array of numbers with NaN."""
        value = self._parsed.value
        if self.type == "STR":
            return [self._decode(cell) for cell in value]
        if np.ma.isMaskedArray(value):
            return np.ma.filled(value.astype(float), np.nan)
        # R's NA is a signalling NaN, about which NumPy would warn in every sum.
        return np.where(np.isnan(value), np.nan, value) if self.type == "REAL" else value

    def integers64(self) -> list[int | None]:
        """The bit64 package keeps these in the bytes of floats."""
        numbers = self._parsed.value.view(np.int64).tolist()
        return [None if number == _MISSING_INTEGER64 else number for number in numbers]


def _bounded(expand: Callable, origin: str, state: Any) -> Any:
    """R stores 1:n as three numbers, so a small file can stand for more than memory holds."""
    if state.value[0] > MAX_CELLS:
        check_size(origin, int(state.value[0]), 1)
    return expand(state)


def parse(data: bytes, origin: str, encoding: str | None) -> RObject:
    rdata = import_extra("rdata", "formats")
    expanders = dict(rdata.parser.DEFAULT_ALTREP_MAP)
    for kind in (b"compact_intseq", b"compact_realseq"):
        expanders[kind] = partial(_bounded, expanders[kind], origin)
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = rdata.parser.parse_data(data, altrep_constructor_dict=expanders)
    except InputError:
        raise
    except (NotImplementedError, RecursionError, LookupError, ValueError) as error:
        raise InputError(
            f"{origin} is cut short, or holds an object, such as a model, that cannot be read "
            f'({error}). In R, save the table alone: saveRDS(as.data.frame(x), "table.rds").'
        ) from error
    flags, unmarked = rdata.parser.CharFlags, encoding or parsed.extra.encoding or "utf-8"
    marked = {int(flags.UTF8): "utf-8", int(flags.LATIN1): "cp1252"}
    marks = sum(marked)

    def decode(cell: Any) -> str | None:
        try:
            own = marked.get(cell.info.gp & marks, unmarked)
            return None if cell.value is None else cell.value.decode(own)
        except UnicodeError as error:
            raise InputError(
                f"{origin} has text that is not {error.args[0]}. Set `encoding:`, such as cp1252."
            ) from error

    return RObject(parsed.object, decode)
