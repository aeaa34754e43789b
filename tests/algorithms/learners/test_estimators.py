import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import fsopt

X, y = load_wine(return_X_y=True)
X = scale(X)


@pytest.mark.parametrize(
    "name", ["KELMClassifier", "KELMRegressor", "KNNClassifier", "FKNNClassifier", "ELMClassifier"]
)
def test_scikit_learns_checks(name):
    results = check_estimator(getattr(fsopt, name)(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


def test_kelm_is_kernel_ridge_on_signed_targets():
    oracle = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.25).fit(X[::2], 2 * np.eye(3)[y[::2]] - 1)
    ours = fsopt.KELMClassifier(C=2, width=4).fit(X[::2], y[::2])
    np.testing.assert_allclose(ours.decision_function(X[1::2]), oracle.predict(X[1::2]), atol=1e-12)


@pytest.mark.parametrize(("C", "tolerance"), [(2, 1e-10), (1e10, 1e-3)])
def test_kelm_on_many_rows_with_copies_is_kernel_ridge_too(C, tolerance):
    rng = np.random.default_rng(0)
    rows = np.tile(rng.normal(size=(300, 8)), (2, 1))
    positive, new = rows[:, 0] > 0, rng.normal(size=(50, 8))
    oracle = KernelRidge(alpha=1 / C, kernel="rbf", gamma=0.25).fit(rows, 2.0 * positive - 1)
    ours = fsopt.KELMClassifier(C=C, width=4).fit(rows, positive)
    np.testing.assert_allclose(ours.decision_function(new), oracle.predict(new), atol=tolerance)


def test_knn_is_scikit_learns():
    ours, oracle = fsopt.KNNClassifier(4), KNeighborsClassifier(4)
    shares = (model.fit(X[::2], y[::2]).predict_proba(X[1::2]) for model in (ours, oracle))
    np.testing.assert_allclose(*shares, atol=1e-12)


def test_elm_with_a_unit_for_each_row_interpolates():
    model = fsopt.ELMClassifier(hidden=60, random_state=0).fit(X[::4], y[::4])
    np.testing.assert_allclose(
        model.decision_function(X[::4]), 2 * np.eye(3)[y[::4]] - 1, atol=1e-6
    )
