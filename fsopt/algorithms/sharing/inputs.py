"""A model's encoder and its summary of the cohort, with round numbers for subjects' own values."""

from dataclasses import dataclass, replace

import numpy as np

from fsopt.algorithms.encoding import Encoder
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

_MOST_KNOTS = 30
"""Of a curve from values to normal scores."""
_TAIL_KNOTS, _KNOT_WEIGHT = (0.15, 0.45), 0.5
"""Shares of the way from the outermost knot to the end of the range."""
_RANGE_IN_SPREADS = 4
"""Where quartiles are not known, the range is taken for this many middle halves."""
_STEPS_IN_SCALE = 5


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
    encoder: Encoder, summary: Summary, levels: dict[int, int], rows: int, needed: np.ndarray
) -> dict[int, np.ndarray]:
    """The codes that enough rows have. Two levels both stay, as do those of `needed` columns."""
    kept, centre = {}, encoder.arrays()["centre"]
    for feature, count in levels.items():
        columns, shares = np.flatnonzero(encoder.owner == feature), np.zeros(count)
        if len(summary.level_shares):
            known = summary.level_shares[:count, feature]
            shares[: len(known)] = known * summary.known[feature] / rows
        elif np.isclose(centre[columns].sum(), 1):  # An older model has the columns' means alone.
            shares[encoder.column_levels[columns]] = centre[columns]
        else:
            shares[:] = 1
        stays = ((shares * rows).round(6) >= FEWEST) | (count <= 2)
        stays[
            [int(encoder.fill[feature]), *encoder.column_levels[np.intersect1d(columns, needed)]]
        ] = True
        kept[feature] = np.flatnonzero(stays)
    return kept


def shared_inputs(
    encoder: Encoder,
    summary: Summary,
    kept_levels: dict[int, np.ndarray],
    rows: int,
    scaled_by_ends: bool,
    cuts: list[tuple[int, float]],
) -> Inputs:
    """No imputed value crosses one of `cuts`, each of which is a feature and a value."""
    old, owner = nested(encoder.arrays()), encoder.owner
    is_number = ~np.isin(np.arange(len(encoder.fill)), list(kept_levels))
    scarce = is_number & (
        np.where(np.isnan(summary.known), rows, summary.known) < FEWEST_FOR_QUARTILES
    )
    width, middle = np.ptp(summary.range, axis=0), summary.quantiles[3] - summary.quantiles[1]
    step = fine_step(np.where(middle > 0, middle, width / _RANGE_IN_SPREADS), encoder.fill)
    step = np.where(scarce, round_step(np.where(width > 0, width, np.abs(encoder.fill)) / 2), step)
    fill = np.where(is_number, on_grid(encoder.fill, step), encoder.fill)
    for feature, cut in cuts:
        if is_number[feature] and (fill[feature] < cut) != (encoder.fill[feature] < cut):
            fill[feature] = cut if fill[feature] < cut else cut - step[feature]

    centre, factor = old["centre"].copy(), old["factor"].copy()
    telling = is_number[owner] & (scarce[owner] | scaled_by_ends)
    with np.errstate(divide="ignore"):
        spread = 1 / factor[telling]
        factor[telling] = 1 / two_digits(spread)
    by = np.where(
        scarce[owner][telling], step[owner][telling], round_step(spread / _STEPS_IN_SCALE)
    )
    centre[telling] = on_grid(centre[telling], by)
    codes = encoder.column_levels
    for feature, kept in kept_levels.items():
        gone = (owner == feature) & ~np.isin(codes, kept)
        centre[gone] = factor[gone] = 0
        codes[owner == feature] = np.searchsorted(kept, codes[owner == feature])
        codes[gone], fill[feature] = 0, np.searchsorted(kept, fill[feature])

    new = {"owner": owner, "indicators": old["indicators"], "fill": fill}
    new |= {"levels": codes[old["indicators"]].astype(float), "centre": centre, "factor": factor}
    if "limits" in old:
        new["limits"] = tuple(widened(*old["limits"]))
    if "ranked" in old:
        new["ranked"] = tuple((at, *_thinned(x, y, rows)) for at, x, y in old["ranked"])
    return Inputs(
        Encoder.from_arrays(flattened(new)),
        _shared_summary(summary, kept_levels, is_number, scarce, step),
        kept_levels,
        np.divide(old["factor"], factor, out=np.zeros(len(factor)), where=factor != 0),
        (centre - old["centre"]) * old["factor"],
    )


def _thinned(values: np.ndarray, scores: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A curve through every distinct value, as one through a few round ones."""
    from scipy.special import ndtr

    shares = np.linspace(0, 1, np.clip(rows // FEWEST, 2, _MOST_KNOTS) + 1)[1:-1]
    inner = values[np.abs(ndtr(scores)[:, None] - shares).argmin(axis=0)]
    step = fine_step(np.subtract(*np.quantile(inner, [0.75, 0.25])), np.ptp(values))
    inner, ends = on_grid(inner, step), widened(values[:1], values[-1:])[:, 0]
    # The curve bends most in its tails, where a knot at a value would be one subject's.
    tails = inner[[0, -1]] + np.outer(_TAIL_KNOTS, ends - inner[[0, -1]])
    knots = np.unique(np.r_[inner, on_grid(tails, step).ravel(), ends].clip(*ends))
    # Least squares, at the values and between them, where new rows fall.
    asked = np.r_[values, (values[1:] + values[:-1]) / 2, knots]
    weights = np.r_[np.ones(len(asked) - len(knots)), np.full(len(knots), _KNOT_WEIGHT)]
    design = np.array([np.interp(asked, knots, unit) for unit in np.eye(len(knots))]) * weights
    fitted = np.linalg.solve(
        design @ design.T, design @ (np.interp(asked, values, scores) * weights)
    )
    return knots, np.maximum.accumulate(fitted).round(2)


def _shared_summary(
    summary: Summary,
    kept_levels: dict[int, np.ndarray],
    is_number: np.ndarray,
    scarce: np.ndarray,
    step: np.ndarray,
) -> Summary:
    ends, quantiles = widened(*summary.range), on_grid(summary.quantiles, step)
    quantiles[[0, -1]] = np.where(summary.known * TAIL < FEWEST, ends, quantiles[[0, -1]])
    shares = np.full_like(summary.level_shares, np.nan)
    for feature, kept in kept_levels.items():
        ends[:, feature] = 0, len(kept) - 1
        own = summary.level_shares[kept[kept < len(shares)], feature]
        if not is_small(own * summary.known[feature]).any():
            shares[:, feature] = np.pad(own, (0, len(shares) - len(own)))
    # The mean of a flag is a count.
    with np.errstate(all="ignore"):
        share = (summary.mean - summary.range[0]) / np.ptp(summary.range, axis=0)
    is_rare = (summary.distinct == 2) & is_small(np.fmin(share, 1 - share) * summary.known)
    hidden = scarce | is_rare | ~is_number
    return replace(
        summary,
        range=ends,
        quantiles=np.where(scarce | ~is_number, np.nan, quantiles),
        mean=np.where(hidden, np.nan, summary.mean),
        sd=np.where(hidden, np.nan, summary.sd),
        level_shares=shares,
    )
