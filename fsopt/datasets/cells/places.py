"""Where a table's rows stand in their files, so that a message can point at a cell."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Places:
    origin: str
    lines: np.ndarray
    """Each row's number in its file."""
    headed: bool = True
    turned: bool = False
    """The file has its features in rows."""
    files: tuple[str, ...] = ()
    """The files that were stacked, where there are several."""
    parts: np.ndarray | None = None
    """The position of each row's file among them."""
    guessed_encoding: str | None = None
    """For text that is not Unicode, and whose encoding the spec does not give."""

    @classmethod
    def counting(cls, origin: str, rows: int) -> Self:
        return cls(origin, np.arange(rows) + 1)

    @property
    def file_codes(self) -> np.ndarray:
        """`parts`, also for a single file."""
        return np.zeros(len(self.lines), int) if self.parts is None else self.parts

    def take(self, keep: np.ndarray) -> Self:
        parts = None if self.parts is None else self.parts[keep]
        return replace(self, lines=self.lines[keep], parts=parts)

    @property
    def encoding_advice(self) -> str:
        """The end of a message about a name that a wrong guess would have garbled."""
        if not self.guessed_encoding:
            return ""
        return (
            f" The text is not Unicode, and was read as {self.guessed_encoding}, which is a guess. "
            "If its letters look wrong, save the file as UTF-8, or set `encoding:`, such as cp1250 "
            "(Central European), cp1251 (Cyrillic), cp1252 (Western), cp1254 (Turkish), cp932 "
            "(Japanese), cp949 (Korean) or gb18030 (Chinese)."
        )

    def row_name(self, row: int) -> str:
        file = self.origin if self.parts is None else self.files[self.parts[row]]
        return f"{file}, {'column' if self.turned else 'row'} {self.lines[row]}"
