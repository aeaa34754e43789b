"""Errors that a key would settle, and notes that name columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from fsopt.errors import InputError
from fsopt.wording import quoted


class FixableError(InputError):
    """An error that more keys in the spec would settle. `fsopt init` writes those keys."""

    def __init__(self, message: str, **fixes: Any) -> None:
        super().__init__(message)
        self.fixes = fixes


def notes_naming(names_by_text: Mapping[str, Sequence[str]]) -> list[str]:
    """Each text that has any names, with them listed in place of its braces."""
    return [text.format(quoted(names)) for text, names in names_by_text.items() if names]
