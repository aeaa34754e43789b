"""A model's encoder and its summary of the cohort, with round numbers for subjects' own values."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.points_cuts import least_on
from fsopt.algorithms.sharing.curves import straight, thinned
from fsopt.algorithms.sharing.rounding import (
    FEWEST,
    FEWEST_FOR_QUARTILES,
    fine_step,
    is_small,
    on_grid,
    round_step,
    two_digits,
    widened,
)
from fsopt.algorithms.stored import flattened, nested
from fsopt.algorithms.summaries import TAIL, Summary
from fsopt.outliers import ROUNDING

_RANGE_IN_SPREADS = 4
"""Where quartiles are not known, the range is taken for this many middle halves."""
_STEPS_IN_SCALE = 5
"""A centre midway between two subjects' values is rounded to this part of its spread."""


@dataclass(frozen=True)
class Cohort:
    """Whom a model was fitted on. A count of rows is taken for its share of the subjects."""

    rows: int
    subjects: int
    rare: Collection[tuple[int, int]] = ()
    """Features and codes that few subjects are known to have or lack, however many rows do."""

    def known(self, summary: Summary) -> np.ndarray:
        """For each feature, the subjects that have a value."""
        return np.nan_to_num(summary.known, nan=self.rows) * self.subjects / self.rows


@dataclass(frozen=True)
class Inputs:
    encoder: Encoder
    summary: Summary
    kept_levels: dict[int, np.ndarray]
    """For each category, the original codes of the levels that remain."""
    factor: np.ndarray
    shift: np.ndarray
    """The original's columns are these times `factor`, plus `shift`."""

    def moved(self, Z: np.ndarray) -> np.ndarray:
        return unscaled(Z, self.factor, self.shift)

    def recoded(self, X: np.ndarray) -> np.ndarray:
        """Rows with the original's codes. A level that is gone matches no column."""
        X = X.copy()
        for feature, kept in self.kept_levels.items():
            codes = X[:, feature]
            X[:, feature] = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), -1)
        return X


def unscaled(Z: np.ndarray, factor: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """From the original's columns to the shared model's."""
    return np.divide(Z - shift, factor, out=np.zeros(Z.shape), where=factor != 0)


def common_levels(
    encoder: Encoder, summary: Summary, levels: dict[int, int], cohort: Cohort, needed: np.ndarray
) -> dict[int, np.ndarray]:
    """The codes that enough subjects have. Both of two levels stay, as do `needed` columns'."""
    kept, centre = {}, encoder.arrays()["centre"]
    for feature, count in levels.items():
        columns, shares = np.flatnonzero(encoder.owner == feature), np.zeros(count)
        if len(summary.level_shares):
            known = summary.level_shares[:count, feature]
            shares[: len(known)] = known * summary.known[feature] / cohort.rows
        elif np.isclose(centre[columns].sum(), 1):  # An older model has the columns' means alone.
            shares[encoder.column_levels[columns]] = centre[columns]
        else:
            shares[:] = 1
        shares[[code for at, code in cohort.rare if at == feature]] = 0
        stays = ((shares * cohort.subjects).round(6) >= FEWEST) | (count <= 2)
        stays[int(encoder.fill[feature])] = True
        stays[encoder.column_levels[np.intersect1d(columns, needed)]] = True
        kept[feature] = np.flatnonzero(stays)
    return kept


def shared_inputs(
    encoder: Encoder,
    summary: Summary,
    kept_levels: dict[int, np.ndarray],
    cohort: Cohort,
    scaled_by_ends: bool,
    cuts: list[tuple[int, float]],
) -> Inputs:
    """No imputed value crosses one of `cuts`, each of which is a feature and a value."""
    old, owner = nested(encoder.arrays()), encoder.owner
    is_number = ~np.isin(np.arange(len(encoder.fill)), list(kept_levels))
    subjects = cohort.subjects
    scarce = is_number & (cohort.known(summary) < FEWEST_FOR_QUARTILES)
    width, middle = np.ptp(summary.range, axis=0), summary.quantiles[3] - summary.quantiles[1]
    no_width = ROUNDING * np.abs(encoder.fill)
    step = fine_step(np.where(middle > no_width, middle, width / _RANGE_IN_SPREADS), encoder.fill)
    step = np.where(scarce, round_step(np.where(width > 0, width, np.abs(encoder.fill)) / 2), step)
    # What half the subjects share is nobody's own, and rounding would move it by much of an SD.
    stays = ~is_number | (middle <= no_width) & ~scarce
    fill = np.where(stays, encoder.fill, _round_fills(encoder.fill, step, cuts))

    flags = is_number & ~scarce & _is_rare_flag(summary, cohort)
    old |= _scale_in_own_units(old, flags)
    centre, factor = old["centre"].copy(), old["factor"].copy()

    # A scale that rests on a few values, or on the two ends, is rounded.
    telling = is_number[owner] & (scarce[owner] | scaled_by_ends)
    with np.errstate(divide="ignore"):
        spread = 1 / factor
        factor[telling] = 1 / two_digits(spread[telling])
    centre_step = np.where(scarce[owner], step[owner], round_step(spread / _STEPS_IN_SCALE))
    centre[telling] = on_grid(centre[telling], centre_step[telling])

    # The mean and SD of a flag or a level are its count, so a small one is scaled as FEWEST are.
    codes = encoder.column_levels
    is_rare = np.array([pair in cohort.rare for pair in zip(owner, codes, strict=True)], bool)
    rare_level = ~is_number[owner] & (is_rare | is_small(np.minimum(centre, 1 - centre) * subjects))
    rare_flag = flags[owner] & ~telling & (centre != 0)  # An unscaled column has no centre.
    centre[rare_level], centre[rare_flag] = centre[rare_level].round(), fill[owner][rare_flag]
    rare, gap = rare_level | rare_flag, np.where(is_number, width, 1)[owner]
    factor[rare] = 1 / two_digits(gap[rare] * np.sqrt(FEWEST / subjects))

    for feature, kept in kept_levels.items():
        gone = (owner == feature) & ~np.isin(codes, kept)
        centre[gone] = factor[gone] = 0
        codes[owner == feature] = np.searchsorted(kept, codes[owner == feature])
        codes[gone], fill[feature] = 0, np.searchsorted(kept, fill[feature])

    new = {"owner": owner, "indicators": old["indicators"], "fill": fill}
    new |= {"levels": codes[old["indicators"]].astype(float), "centre": centre, "factor": factor}
    if "limits" in old:
        new["limits"] = tuple(widened(*old["limits"]))
    new["ranked"] = tuple(
        (at, *(straight(values) if flags[at] else thinned(values, scores, subjects, step[at])))
        for at, values, scores in old.get("ranked", ())
    )
    return Inputs(
        Encoder.from_arrays(flattened(new)),
        _shared_summary(summary, cohort, kept_levels, is_number, scarce, step),
        kept_levels,
        np.divide(old["factor"], factor, out=np.zeros(len(factor)), where=factor != 0),
        (centre - old["centre"]) * old["factor"],
    )


def _round_fills(fills: np.ndarray, step: np.ndarray, cuts: list[tuple[int, float]]) -> np.ndarray:
    rounded = on_grid(fills, step)
    # The highest first, as a step below one cut may pass the next.
    for feature, cut in sorted(cuts, reverse=True):
        reaches = fills[feature] >= least_on(np.array(cut))
        if (rounded[feature] >= cut) != reaches:
            rounded[feature] = cut if reaches else cut - step[feature]
    return rounded


def _is_rare_flag(summary: Summary, cohort: Cohort) -> np.ndarray:
    """True for a feature of two values, one of which few subjects have. Its mean is their count."""
    with np.errstate(all="ignore"):
        share = (summary.mean - summary.range[0]) / np.ptp(summary.range, axis=0)
    is_rare = is_small(np.fmin(share, 1 - share) * cohort.known(summary))
    is_rare[[feature for feature, _ in cohort.rare]] = True
    return (summary.distinct == 2) & is_rare


def _scale_in_own_units(encoder: dict[str, Any], flags: np.ndarray) -> dict[str, np.ndarray]:
    """The centres and factors that give the same columns once these flags' curves are straight."""
    centre, factor = encoder["centre"].copy(), encoder["factor"].copy()
    for feature, values, scores in encoder.get("ranked", ()):
        if flags[feature]:
            column = encoder["owner"] == feature
            centre[column] = np.interp(centre[column], scores, values)
            factor[column] *= np.ptp(scores) / np.ptp(values)
    return {"centre": centre, "factor": factor}


def _shared_summary(
    summary: Summary,
    cohort: Cohort,
    kept_levels: dict[int, np.ndarray],
    is_number: np.ndarray,
    scarce: np.ndarray,
    step: np.ndarray,
) -> Summary:
    ends, quantiles = widened(*summary.range), on_grid(summary.quantiles, step)
    known, with_rare = cohort.known(summary), {feature for feature, _ in cohort.rare}
    quantiles[[0, -1]] = np.where(known * TAIL < FEWEST, ends, quantiles[[0, -1]])
    shares = np.full_like(summary.level_shares, np.nan)
    for feature, kept in kept_levels.items():
        ends[:, feature] = 0, len(kept) - 1
        own = summary.level_shares[kept[kept < len(shares)], feature]
        if feature not in with_rare and not is_small(np.r_[own, 1 - own] * known[feature]).any():
            shares[:, feature] = np.pad(own, (0, len(shares) - len(own)))
    hidden = scarce | _is_rare_flag(summary, cohort) | ~is_number
    return replace(
        summary,
        range=ends,
        quantiles=np.where(scarce | ~is_number, np.nan, quantiles),
        mean=np.where(hidden, np.nan, summary.mean),
        sd=np.where(hidden, np.nan, summary.sd),
        level_shares=shares,
    )
