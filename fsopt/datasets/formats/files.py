"""Open a table file of any supported format. Its content decides the format, not its name."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fsopt.datasets.cells.limits import MAX_BYTES
from fsopt.datasets.formats.content import Content, Reading
from fsopt.datasets.formats.registry import DELIMITED, Format, format_names, format_of
from fsopt.datasets.formats.unread import refuse_unread
from fsopt.datasets.text import decode
from fsopt.errors import InputError, choices

_PACKINGS: dict[bytes, Callable] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(
        f"{path.name} holds more than the limit of 1 GiB. Save the part that you need."
    )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        data = path.read_bytes()
        for start, unpack in _PACKINGS.items():
            if re.match(start, data):
                data = unpack(io.BytesIO(data)).read(MAX_BYTES + 1)
    except FileNotFoundError as error:
        others = sorted(file.name for file in path.parent.glob("[!.]*") if file.is_file())
        hint = f" {choices(path.name, others)}" if others else ""
        raise InputError(f"There is no file {path}.{hint}") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from error
    if len(data) > MAX_BYTES:
        raise too_large
    if not data or data.isspace():
        raise InputError(f"{path.name} is empty.")
    return data


def _read_binary(binary: Format, data: bytes, origin: str, reading: Reading) -> Content:
    try:
        return binary.read(data, origin, reading)
    except (InputError, MemoryError):
        raise
    # Each of these libraries reports a damaged file with many unrelated exception types.
    except Exception as error:
        raise InputError(
            f"{origin} cannot be read: it is damaged, cut short, protected by a password, or "
            f"not a table ({error}). Save or copy it again."
        ) from error


def read_file(path: Path, reading: Reading) -> Content:
    data, origin = _read_bytes(path), path.name
    if binary := format_of(data):
        return _read_binary(binary, data, origin, replace(reading, path=path))
    refuse_unread(data, origin)
    if (decoded := decode(data, reading.encoding)) is None:
        if reading.encoding:
            raise InputError(
                f"encoding: {origin} is not text in {reading.encoding}. Name the encoding that it "
                "was saved in, or save it as UTF-8."
            )
        raise InputError(
            f"{origin} is not {format_names()}. Export it as CSV from the program that wrote it. "
            "If it is text, save it as UTF-8 or set `encoding:`."
        )
    del data
    text, guessed = decoded
    refuse_unread(text, origin)
    content = (format_of(text) or DELIMITED).read(text, origin, reading)
    return replace(content, guessed_encoding=guessed)
