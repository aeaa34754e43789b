"""Bytes to text, for tables and specs alike."""

import math

from charset_normalizer import from_bytes


def decode(data: bytes, encoding: str | None = None) -> str | None:
    """None if the bytes are not text."""
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030"]
    # These files are not prose, so the library's score must not reject one or outrank valid UTF-8.
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, enable_fallback=False)
    match = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        return None
    return text.removeprefix("\ufeff")
