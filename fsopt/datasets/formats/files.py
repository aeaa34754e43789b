"""Open a table file of any supported format. Its content decides the format, not its name."""

import gzip
import io
import re
import zlib
from dataclasses import replace
from pathlib import Path

from fsopt.datasets.cells.limits import MAX_BYTES
from fsopt.datasets.formats.content import Content, Reading
from fsopt.datasets.formats.registry import DELIMITED, Format, format_names, format_of
from fsopt.datasets.text import decode_table
from fsopt.errors import InputError, choices

_MARKUP = re.compile(r'(?i)\s*(<!doctype|<html|<\?xml|<table|\{"|\[\{)')


def _read_bytes(path: Path) -> bytes:
    too_large = InputError(
        f"{path.name} holds more than the limit of 1 GiB. Save the part that you need."
    )
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except FileNotFoundError as error:
        others = sorted(file.name for file in path.parent.glob("[!.]*") if file.is_file())
        hint = f" {choices(path.name, others)}" if others else ""
        raise InputError(f"There is no file {path}.{hint}") from error
    except (OSError, EOFError, zlib.error) as error:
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
        return _read_binary(binary, data, origin, reading)
    if (decoded := decode_table(data, reading.encoding)) is None:
        raise InputError(
            f"{origin} is not {format_names()}. If it is text, save it as UTF-8 or set `encoding:`."
        )
    del data
    text, guessed = decoded
    if _MARKUP.match(text):
        raise InputError(
            f"{origin} holds a web page, XML or JSON. Save the table as {format_names()}."
        )
    content = (format_of(text) or DELIMITED).read(text, origin, reading)
    return replace(content, guessed_encoding=guessed)
