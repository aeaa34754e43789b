"""Each step of a model, as it may be shared. A step that is not named here keeps its model back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fsopt.algorithms.learners.model import Model, Step
from fsopt.algorithms.learners.steps import Activation, Kernel, Rescale
from fsopt.algorithms.sharing.inputs import unscaled
from fsopt.algorithms.sharing.pruning import pruned
from fsopt.algorithms.sharing.rounding import FEWEST
from fsopt.algorithms.sharing.stand_in import stand_in

_POOLED = {"linear", "gaussians", "points", "rescale", "activation", "shares", "decisions", "votes"}
"""The forms whose numbers come from many rows together, or from none."""
_ROWS_IN = {"kernel": "rows", "neighbours": "rows", "estimator": "Z"}
"""The field in which a step of each form holds training rows."""

Affine = tuple[np.ndarray, np.ndarray]
"""A factor and a shift, from the columns that a step will get to those that it was fitted on."""


class NotShareable(Exception):
    """Its text says why, for the card."""


def held_rows(step: Any) -> np.ndarray | None:
    """The most encoded training rows that any first step of a model holds."""
    if step.form in _ROWS_IN:
        return getattr(step, _ROWS_IN[step.form])
    inner = getattr(step, "steps", ())[: 1 if step.form == "model" else None]
    return max((rows for rows in map(held_rows, inner) if rows is not None), key=len, default=None)


@dataclass
class Sharer:
    rows: int
    fewest_rows: float
    """The rows that FEWEST subjects have."""
    leaf_sizes: Iterator[np.ndarray]
    """For each step of trees in turn. An older model has none."""
    imputed: np.ndarray
    """The row of imputed values, the original's and the rounded one, in the new columns."""
    rng: np.random.Generator
    centres: int = 0
    changed: set[str] = field(default_factory=set)
    """The forms of the steps that had to give way."""

    def shared(self, step: Any, probes: np.ndarray, affine: Affine | None = None) -> Any:
        """`probes` are typical of what the step takes in the original."""
        if step.form == "model":
            steps: list[Step] = []
            for inner in step.steps:
                new = self.shared(inner, probes, affine)
                steps += new.steps if inner.form in _ROWS_IN else [new]
                probes, affine = inner.outputs(probes), None
            return replace(step, steps=tuple(steps))
        if step.form == "side_by_side":
            return replace(step, steps=tuple(self.shared(s, probes, affine) for s in step.steps))
        factor, shift = affine or (np.ones(probes.shape[1]), np.zeros(probes.shape[1]))
        if step.form in _ROWS_IN:
            self.changed.add(step.form)
            return Model(self._stand_in(step, factor, shift))
        if step.form == "trees":
            self.changed.add(step.form)
            return self._trees(step, probes, factor, shift, self.imputed if affine else None)
        if step.form not in _POOLED:
            raise NotShareable(f"its step {step.form!r} is not cleared for export")
        return step if (factor == 1).all() and not shift.any() else _absorbed(step, factor, shift)

    def _stand_in(self, step: Any, factor: np.ndarray, shift: np.ndarray) -> tuple[Step, ...]:
        rows = unscaled(getattr(step, _ROWS_IN[step.form]), factor, shift)
        if not len(rows):
            return (step,)
        like = step if isinstance(step, Kernel) else None
        kernel = stand_in(lambda Z: step.outputs(Z * factor + shift), rows, like, self.rng)
        self.centres += len(kernel.rows)
        if step.form == "neighbours":
            return kernel, Activation("clip")
        if step.form == "estimator" and step.classifies:
            outputs = step.outputs(rows * factor + shift)
            if outputs.min() >= 0 and outputs.max() <= 1:  # Probabilities must stay so.
                return kernel, Rescale(2.0, -1.0), Activation("clip"), Rescale(0.5, 0.5)
        return (kernel,)

    def _trees(
        self,
        step: Any,
        probes: np.ndarray,
        factor: np.ndarray,
        shift: np.ndarray,
        imputed: np.ndarray | None,
    ) -> Step:
        if (sizes := next(self.leaf_sizes, None)) is None:
            self.changed.add("uncounted trees")
            sizes = step.leaf_sizes(probes) * self.rows / len(probes)
        forks = step.children[:, 0] != np.arange(len(step.children))
        at = step.features * forks
        with np.errstate(all="ignore"):
            thresholds = (step.thresholds - shift[at]) / factor[at]
        # A column that is gone is 0 in every row, which must still take the side that it took.
        thresholds = np.nan_to_num(thresholds, posinf=1, neginf=-1)
        moved = replace(step, features=at, thresholds=thresholds)
        fewest = max(self.fewest_rows, FEWEST)
        return pruned(moved, sizes, fewest, unscaled(probes, factor, shift), imputed)


def _absorbed(step: Any, factor: np.ndarray, shift: np.ndarray) -> Step:
    """The same step for the new columns. A step before it would show the old scale."""
    if step.form == "linear":
        bias = step.bias + shift @ step.weights
        return replace(step, weights=step.weights * factor[:, None], bias=bias)
    if step.form == "gaussians":
        gone = factor == 0
        logs = ((shift - step.means) ** 2 / step.variances + np.log(step.variances)) @ gone / -2
        priors = np.maximum(step.priors * np.exp(logs - logs.max()), np.finfo(float).tiny)
        variances = np.divide(step.variances, factor**2, out=np.ones_like(step.means), where=~gone)
        means = unscaled(step.means, factor, shift)
        return replace(step, priors=priors / priors.sum(), means=means, variances=variances)
    if step.form == "points":  # It takes its columns unscaled, and all that it uses remain.
        return step
    raise NotShareable(f"its step {step.form!r} cannot follow a change of scale")
