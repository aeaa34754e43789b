"""A dataset as every task receives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel

from fsopt.datasets.normalizing.normalization import Normalization
from fsopt.datasets.normalizing.normalizer import Normalizer

TargetHolds = Literal["classes", "numbers", "events"] | None
"""What a task needs of the target. None is for a task that predicts nothing."""


class Layout(BaseModel, frozen=True):
    """How the training file was laid out, so that new rows are read in the same way."""

    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    replace: dict[str, float] = {}
    units: dict[str, str] = {}
    features_in_rows: bool = False
    feature_names: str | None = None
    has_labels: bool = False
    labels_id: str | None = None
    """The column of sample ids in a file of labels, where the spec names it."""
    header: bool = True
    width: int = 0
    """Without a header: the number of columns. `target` is the target's place among them."""
    target: tuple[int, ...] = ()
    genes: int = 0
    """For counts: the number of columns that a sample's total is taken over."""
    not_genes: tuple[str, ...] = ()
    shape: dict[str, Any] = {}
    """The dataset's keys that pivot a table, pick its block or join a subject's rows."""
    once: tuple[str, ...] = ()
    """Columns that are written once for each subject."""
    probes: dict[str, str] = {}
    """The id in the file of each feature that is shown under another name."""
    normalization: Normalization | None = None

    def for_features(self, features: Sequence[str]) -> Self:
        """With only what a model of these features needs."""
        normalization = self.normalization and self.normalization.for_features(features)
        needed = [*features, *(normalization.genes if normalization else ())]
        probes = {name: self.probes[name] for name in needed if name in self.probes}
        return self.model_copy(update={"probes": probes, "normalization": normalization})

    def with_outcome(self, column: str | None, time: str | None = None, usual: str = "") -> Self:
        """For a file whose outcome may have other names than `usual`, the one in training."""
        shape = dict(self.shape)
        if usual:
            shape.setdefault("target", {"column": usual})
        if column:
            shape["target"] = shape.get("target", {}) | {"column": column}
        if time:
            shape["time"] = time
        return self.model_copy(update={"shape": shape})

    def is_gene(self, feature: str) -> bool:
        """For counts."""
        return self.probes.get(feature, feature) not in self.not_genes

    def is_log2(self, feature: str, counts: bool) -> bool:
        """Whether a model's values of a feature are logarithms of the file's."""
        if counts and self.is_gene(feature):
            return True
        own = self.normalization
        return bool(own and "log2" in own.steps and feature in own.normalized)

    def unit_of(self, feature: str, counts: bool) -> str:
        """What a model's values of a feature are measured in, where that is known."""
        unit = self.scale_of(feature, counts) or self.units.get(feature, "")
        return "fraction: 35% is 0.35" if unit == "%" else unit

    def scale_of(self, feature: str, counts: bool) -> str:
        """What a model's values of a feature are, if they are not the file's own."""
        scales = ["log2(counts per million + 1)"] if counts and self.is_gene(feature) else []
        if self.normalization and feature in self.normalization.normalized:
            scales.append(self.normalization.unit)
        return ", ".join(scales)


@dataclass(frozen=True)
class Column:
    """One column outside the features. A category holds codes into `levels`; NaN is missing."""

    name: str
    values: np.ndarray
    levels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Table:
    name: str
    X: np.ndarray
    """Rows by features, float64, NaN where missing. A category holds codes into its levels."""
    features: tuple[str, ...]
    levels: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each category, by its position among the features."""
    samples: np.ndarray
    """Each row's number in the table as read, from 1. Rows left out leave gaps."""
    target: str = ""
    y: np.ndarray | None = None
    """Class codes or `events` (int64), numbers (float64), or None where nothing is predicted."""
    classes: tuple[str, ...] = ()
    """Class names by code. Of two classes, the positive one is last."""
    time: str = ""
    """The column of follow-up times. A clustering may have one too, to compare clusters on."""
    times: np.ndarray | None = None
    """Follow-up times (float64), from 0."""
    event: str = ""
    """The label that was read as the event."""
    events: np.ndarray | None = None
    """Beside `times` (int64): 1 where follow-up ended in the event, and 0 where it was censored."""
    groups: np.ndarray | None = None
    """Subject codes, numbered by first appearance."""
    studies: np.ndarray | None = None
    """Study codes, where rows come from several studies."""
    study_names: tuple[str, ...] = ()
    external: np.ndarray | None = None
    """True for the rows of a separate test file."""
    counts: np.ndarray | None = None
    """Raw read counts. X then holds log2(counts per million + 1), which uses one row only."""
    normalizer: Normalizer | None = None
    """With one, X is on the final model's scale, and each split normalises it again."""
    outcomes: tuple[Column, ...] = ()
    simulated: bool = False
    source: str = ""
    """Where the data comes from, with its credit; a file's name without its folder."""
    notes: tuple[str, ...] = ()
    """What was left out, and what a reviewer should know, as plain sentences."""
    suspicions: tuple[str, ...] = ()
    """Signs of a leak that remain, as plain sentences. They head the report."""
    layout: Layout = field(default_factory=Layout)

    def rows(self, keep: np.ndarray | slice) -> Self:
        """Some of the rows, by mask or by position. Subjects and studies keep their codes."""
        # Every array of a table has one entry for each row.
        arrays: dict[str, Any] = {
            name: values[keep]
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray)
        }
        outcomes = tuple(replace(column, values=column.values[keep]) for column in self.outcomes)
        normalizer = self.normalizer and self.normalizer.rows(keep)
        return replace(self, outcomes=outcomes, normalizer=normalizer, **arrays)
