"""A matrix that has several columns for each sample, such as peptides, intensity and LFQ."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.names import spaced
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.spec import DatasetSpec
from fsopt.errors import InputError, choices
from fsopt.wording import counted, quoted

_PREFERRED = (
    *("maxlfq", "lfq", "normalized", "normalised", "corrected", "tpm", "fpkm", "rpkm"),
    *("intensity", "abundance", "abundances", "quantity", "area", "signal", "ibaq"),
)
"""Words for amounts, from the most comparable between samples to the least."""
_COUNTS = ("count", "counts", "reads")
_OTHER_WORDS = (
    *("peptides", "razor", "unique", "ms", "spectral", "total", "sequence", "coverage", "raw"),
    *("reporter", "avg", "detection", "pval", "pvalue", "expected", "read", "pg", "psms"),
)
_WORD = f"(?:{'|'.join((*_PREFERRED, *_COUNTS, *_OTHER_WORDS))})"
_MEASURE = rf"{_WORD}(?:[\W_]+{_WORD})*\)?"
_LEADING = re.compile(rf"(?i)(?P<block>{_MEASURE})[\W_]+(?P<sample>.+?)(?: \[%\])?")
_TRAILING = re.compile(rf"(?i)(?P<sample>.+?)[\W_]+(?P<block>{_MEASURE})")
_FEWEST_SAMPLES = 2
"""One name alone, such as `Total area`, is a summary of the samples."""

Block = dict[int, str]
"""The samples' own names, by row."""


def _blocks(names: Sequence[str]) -> dict[str, Block]:
    found: dict[str, Block] = {}
    for row, name in enumerate(names):
        is_summary = re.fullmatch(rf"(?i){_MEASURE}(?: \[%\])?", name)
        if not is_summary and (parts := _LEADING.fullmatch(name) or _TRAILING.fullmatch(name)):
            found.setdefault(parts["block"], {})[row] = parts["sample"]
    return {name: block for name, block in found.items() if len(block) >= _FEWEST_SAMPLES}


def _asked_for(names: Sequence[str], wanted: str, origin: str) -> Block:
    blocks = _blocks(names)
    for name, block in blocks.items():
        if spaced(name) == spaced(wanted):
            return block
    text = re.escape(wanted)
    pattern = re.compile(rf"(?i){text}[\W_]+(.+)|(.+?)[\W_]+{text}")
    matches = {row: pattern.fullmatch(name) for row, name in enumerate(names)}
    if block := {row: found[1] or found[2] for row, found in matches.items() if found}:
        return block
    hint = choices(wanted, blocks) if blocks else f"It has {quoted(names)}."
    raise InputError(f"block: no column of {origin} starts or ends with {wanted!r}. {hint}")


def _repeating(names: Sequence[str]) -> dict[str, Block]:
    """The blocks that have the samples of another block."""
    blocks = _blocks(names)
    samples = [frozenset(block.values()) for block in blocks.values()]
    return {name: own for name, own in blocks.items() if samples.count(frozenset(own.values())) > 1}


def has_blocks(grid: Grid, block: str) -> bool:
    """Whether the samples' names hold `block` or another measure, and so are not bare."""
    names = grid.labels(len(grid.names) - 1).tolist()
    return any(block.casefold() in name.casefold() for name in names) or bool(_blocks(names))


def one_block(shaped: Shaped, spec: DatasetSpec, is_used: Callable[[str], bool]) -> Shaped:
    """`is_used` says whether the spec or its labels refer to a column by this whole name."""
    grid = shaped.grid
    if spec.block is False or not grid.places.turned or spec.geo or shaped.declared.series:
        return shaped
    last = len(grid.names) - 1
    names = grid.labels(last).tolist()
    used = [name if is_used(name) else "" for name in names]
    if spec.block:
        chosen, block, notes = spec.block, _asked_for(names, spec.block, grid.origin), []
    elif blocks := _repeating(used if any(used) else names):
        words = (*_COUNTS, *_PREFERRED) if spec.counts else (*_PREFERRED, *_COUNTS)
        chosen = max(
            blocks, key=lambda name: ([word in spaced(name).split() for word in words], -len(name))
        )
        block = blocks[chosen]
        notes = [
            f"Each sample of {grid.origin} has several columns: {quoted(blocks)}. The "
            f"{counted(len(block), 'column')} of {chosen!r} are used; `block:` names another."
        ]
    else:
        return shaped
    grid = grid.take_rows(np.array(list(block)))
    if not any(used[row] for row in block):
        grid = grid.without([last]).beside(Grid.of_labels({grid.names[last]: [*block.values()]}))
    return replace(shaped.with_grid(grid, *notes), block=chosen)
