import numpy as np
import pytest

import fsopt


def test_the_wrapper_overrules_a_ranking_that_cannot_see_a_u_shape():
    X = np.random.default_rng(0).normal(size=(300, 20))
    selector = fsopt.FeatureSelector().fit(X, np.abs(X[:, 7]) > 0.7)
    assert selector.get_support(indices=True).tolist() == [7]


def test_near_copies_do_not_crowd_out_a_weaker_feature():
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 400))
    X = np.column_stack([strong[:, None] + 0.05 * rng.normal(size=(400, 10)), weak])
    support = fsopt.FeatureSelector().fit(X, strong + 0.6 * weak > 0).support_
    assert support[10]
    assert support.sum() <= 3


def test_many_classes_of_a_wide_table_each_get_their_markers():
    y = np.arange(64) % 8
    X = np.random.default_rng(0).normal(size=(64, 2000))
    X[:, :40] += 2.5 * (np.arange(40) % 8 == y[:, None])
    kept = fsopt.FeatureSelector().fit(X, y).get_support(indices=True)
    assert set(kept[kept < 40] % 8) == set(range(8))
    assert 24 <= len(kept) <= 40


@pytest.mark.parametrize("evaluations", [1, 7, 100])
def test_it_obeys_the_search_controls(evaluations):
    X = np.random.default_rng(0).normal(size=(80, 60))
    selector = fsopt.FeatureSelector(evaluations=evaluations, max_features=3, keep=[59])
    selector.fit(X, X[:, :6].sum(axis=1) > 0)
    assert selector.n_evaluations_ <= evaluations
    assert selector.support_[59]
    assert selector.support_.sum() <= 3
