"""Rows to predict, read by the same rules as the table that the model was fitted on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fsopt.datasets.cells import MISSING_AMONG_NUMBERS, decimal_evidence, fold, parse, spell, truth
from fsopt.datasets.features import as_numbers, log_counts_per_million, refuse_infinity, stray_cell
from fsopt.datasets.frame import FixableError, Frame, listed, numbered
from fsopt.datasets.identifiers import is_named_as_id, numeric_identifiers
from fsopt.datasets.layouts import recode
from fsopt.datasets.sources import read_samples
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Column
from fsopt.errors import InputError, choices


@dataclass(frozen=True)
class NewRows:
    X: np.ndarray
    samples: np.ndarray
    """Each row's number in the table as read, from 1."""
    ids: Column | None
    """The file's identifiers, always as codes into levels."""


def _code_of(label: str, levels: Sequence[str]) -> float:
    if not label:
        return math.nan
    for alike in (fold, truth):
        keys = list(map(alike, levels))
        if all(keys) and alike(label) in keys:
            return float(keys.index(alike(label)))
    raise InputError(f"the model has never seen {label!r}. {choices(label, levels)}")


def parse_cell(text: str, levels: Sequence[str] = ()) -> float:
    """One typed value: a number, or the code of a level. NaN if it is missing."""
    if levels:
        return _code_of(spell(parse(text)), levels)
    mark, ambiguous = decimal_evidence([text])
    if ambiguous and "," in ambiguous:
        raise InputError(
            f"{ambiguous!r} reads both ways. Type {ambiguous.replace(',', '.')} "
            f"or {ambiguous.replace(',', '')}."
        )
    value = parse(text, mark or ".")
    if isinstance(value, str) and value.casefold() in MISSING_AMONG_NUMBERS:
        return math.nan
    if isinstance(value, str) or abs(value) > 1e150:
        raise InputError(f"{text.strip()!r} is not a finite number.")
    return value


def _read(path: Path, features: Sequence[str], layout: Mapping[str, Any]) -> Frame:
    keys = ("header", "features_in_rows", "feature_names")
    spec = DatasetSpec(path=str(path), **{key: layout[key] for key in keys if key in layout})
    if spec.header is None and not spec.features_in_rows:
        spec = spec.model_copy(update={"header": True})
    try:
        frame = read_samples(path, spec, features[0])
    except FixableError:
        # A few rows may not show their decimal mark, and then that of the training file holds.
        if "decimal" not in layout:
            raise
        frame = read_samples(path, spec.model_copy(update={"decimal": layout["decimal"]}))
    if frame.headed or frame.turned:
        return frame
    if any(cells[0] in features for cells in frame.words.values()):
        return read_samples(path, spec.model_copy(update={"header": True}))
    names, target = numbered(layout["width"]), layout["target"]
    if len(frame.names) == len(names) - len(target):
        return replace(frame, names=[name for at, name in enumerate(names) if at not in target])
    if len(frame.names) != len(names):
        raise InputError(
            f"{frame.origin} has {len(frame.names):,} columns and no header. Give it the "
            f"{len(names):,} columns of the training file, with or without the target."
        )
    return frame


def _feature(frame: Frame, column: int, levels: Sequence[str], unit: str) -> np.ndarray:
    if levels:
        labels, codes = frame.labels(column), {}
        for label in dict.fromkeys(labels):
            try:
                codes[label] = _code_of(label, levels)
            except InputError as error:
                place = frame.where(int(np.argmax(labels == label)), column)
                raise InputError(f"{place}: {error}") from error
        return np.array([codes[label] for label in labels])
    numbers = as_numbers(frame, column)
    if numbers is None or numbers[1] not in ("", unit):
        place, word = stray_cell(frame, column)
        raise InputError(f"{place}: {word!r} is not a number. Correct the cell, or empty it.")
    return numbers[0]


def _ids(frame: Frame, used: set[int]) -> Column | None:
    numbers = numeric_identifiers(frame)
    for column in sorted({*frame.words, *numbers, len(frame.names) - 1} - used):
        name, labels = frame.names[column], frame.labels(column)
        if column in numbers or name == "geo_accession" or is_named_as_id(name, labels):
            codes = {label: at for at, label in enumerate(dict.fromkeys(labels))}
            return Column(name, np.array([codes[label] for label in labels], float), tuple(codes))
    return None


def read_new_rows(
    path: Path,
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    counts: bool,
    layout: Mapping[str, Any],
) -> NewRows:
    """Read `features` by name. `levels` is keyed by position in `features`."""
    frame = _read(Path(path), features, layout)
    frame = recode(frame, layout.get("missing", ()), layout.get("replace", {}))
    found = [frame.named(name) for name in features]
    if absent := [name for name, column in zip(features, found, strict=True) if column is None]:
        raise InputError(
            f"{frame.origin} lacks {listed(absent)}, which the model needs. "
            f"It has {listed(frame.names)}."
        )
    columns = [column for column in found if column is not None]
    ids = _ids(frame, set(columns))
    if counts:
        others = {*frame.aside, *layout.get("not_genes", ()), *([ids.name] if ids else [])}
        genes = [j for j, name in enumerate(frame.names) if name not in others]
        if len(genes) < 0.9 * layout.get("genes", 0):
            raise InputError(
                f"{frame.origin} has {len(genes):,} genes. Counts are scaled by each sample's "
                f"total, so give all {layout['genes']:,} genes of the training table."
            )
        X = log_counts_per_million(frame, columns, genes)
    else:
        X, units = frame.values[:, columns], layout.get("units", {})
        for at, column in enumerate(columns):
            if at in levels or column in frame.words:
                X[:, at] = _feature(frame, column, levels.get(at, ()), units.get(features[at], ""))
        refuse_infinity(frame, X, columns)
    return NewRows(np.ascontiguousarray(X), np.arange(1, len(X) + 1), ids)
