"""Building a table from blocks of rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

Block = dict[str, Any]
"""Columns by name: arrays of one length, and single values that hold for all those rows."""


def text(values: Iterable[str]) -> np.ndarray:
    return np.array(list(values), dtype=object)


def frame_of(blocks: Iterable[Block], columns: Sequence[str] = (), keys: int = 0) -> pd.DataFrame:
    """The blocks' rows, with `columns` first, sorted by the first `keys` columns."""
    sized = [(block, _rows(block)) for block in blocks]
    names = dict.fromkeys([*columns, *(name for block, _ in sized for name in block)])
    sizes = [size for _, size in sized]
    frame = pd.DataFrame(
        {name: _column([block.get(name, np.nan) for block, _ in sized], sizes) for name in names},
        copy=False,
    )
    if keys:
        return frame.sort_values(list(names)[:keys], kind="stable", ignore_index=True)
    return frame


def _rows(block: Block) -> int:
    return next((len(value) for value in block.values() if isinstance(value, np.ndarray)), 1)


def _column(parts: list[Any], sizes: list[int]) -> Any:
    if parts and all(isinstance(part, str) for part in parts):
        return pd.Series(parts).array.take(np.repeat(np.arange(len(parts)), sizes))
    if not any(isinstance(part, np.ndarray) for part in parts):
        return np.repeat(parts, sizes)
    return np.concatenate(list(map(_filled, parts, sizes)))


def _filled(part: Any, size: int) -> np.ndarray:
    if isinstance(part, np.ndarray) and part.shape == (size,):
        return part
    return np.full(size, part, object if isinstance(part, str) else None)
