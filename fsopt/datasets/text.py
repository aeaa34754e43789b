"""Bytes to text, for tables and specs alike."""

import math
from typing import NamedTuple

from charset_normalizer import from_bytes

_UNICODE = ("utf_8", "utf_16", "utf_32")
"""The bytes themselves prove these. Any other encoding is a guess, unless the user names it."""
_LEGACY = ("cp1252", "gb18030")


class Decoded(NamedTuple):
    text: str
    guessed_encoding: str | None


def decode(data: bytes, encoding: str | None = None) -> Decoded | None:
    """None if the bytes are not text. `encoding` is for text that is not Unicode."""
    encodings = [*_UNICODE, *([encoding] if encoding else _LEGACY)]
    # These files are not prose, so the library's score must not reject one or outrank valid UTF-8.
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, enable_fallback=False)
    texts = (match for match in matches if "\0" not in str(match))
    match = min(texts, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None:
        return None
    is_guess = not encoding and set(_UNICODE).isdisjoint(match.could_be_from_charset)
    return Decoded(str(match).removeprefix("\ufeff"), match.encoding if is_guess else None)
