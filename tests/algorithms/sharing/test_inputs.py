"""What a shared model's encoder and summary tell of the cohort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.sharing.inputs import Cohort, common_levels, shared_inputs
from fsopt.algorithms.summaries import Summary

ROWS = 100


def shared(X, scale, levels=None, cuts=()):
    levels = levels or {}
    categorical = np.isin(np.arange(X.shape[1]), list(levels))
    encoder, summary = Encoder(X, categorical, scale), Summary.of(X, categorical)
    cohort = Cohort(len(X), len(X))
    kept = common_levels(encoder, summary, levels, cohort, np.empty(0, int))
    return encoder, shared_inputs(encoder, summary, kept, cohort, scale == "minmax", list(cuts))


def flags(count):
    """Two numbers and two categories, in which `count` rows have the one value or lack it."""
    has = 1.0 * (np.arange(ROWS) < count)
    return np.column_stack([has, 2 - has, has, 1 - has])


@pytest.mark.parametrize("scale", ["robust", "zscore", "normal", "minmax", "none"])
def test_a_small_count_cannot_be_read_from_the_scale(scale):
    told = []
    for count in 1, 4:
        encoder, inputs = shared(flags(count), scale, {2: 2, 3: 2})
        Z = inputs.encoder(flags(count))
        np.testing.assert_allclose(Z * inputs.factor + inputs.shift, encoder.columns, atol=0.03)
        told.append(inputs.encoder.arrays() | inputs.summary.arrays())
    np.testing.assert_equal(*told)


def test_the_share_of_a_level_that_few_lack_is_hidden():
    X = np.r_[1, 2, np.zeros(ROWS - 2)][:, None]
    _, inputs = shared(X, "robust", {0: 3})
    assert np.isnan(inputs.summary.level_shares).all()
    assert inputs.encoder.arrays()["centre"].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("median", "cuts", "low", "high"),
    [(float(np.float32(0.9)), [0.9], 0.9, 2), (0.97, [0.95, 1.0], 0.95, 1)],
)
def test_an_imputed_value_keeps_its_points(median, cuts, low, high):
    X = median + np.linspace(-3, 3, 21)[:, None]
    X[10] = median
    _, inputs = shared(X, "none", cuts=[(0, cut) for cut in cuts])
    assert low <= inputs.encoder.fill[0] < high


@given(st.integers(0, 1000), st.floats(0.2, 0.9), st.sampled_from([0, 0.3, 0.97]))
def test_imputed_and_tied_values_keep_their_normal_scores(seed, missing, floored):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(1000, 1))
    X = np.maximum(X, np.quantile(X, floored))  # A detection limit.
    X[rng.random(len(X)) < missing] = np.nan
    encoder, inputs = shared(X, "normal")
    gaps = np.abs(inputs.encoder(X) - encoder.columns)
    assert gaps[np.isnan(X)].max() < 0.05
    assert gaps.mean() < 0.08
    assert not np.isin(inputs.encoder.arrays()["ranked.0.1"], X).any()
