import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.decomposition import PCA

from fsopt.datasets.table import Column, Table
from fsopt.results.describe import describe_clusters, describe_table
from fsopt.results.files import csv_bytes, read_csv

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table_of(X, **fields):
    names = tuple(f"x{at}" for at in range(X.shape[1]))
    return Table(name="d", X=X, features=names, samples=np.arange(len(X)) + 1, **fields)


def groups_of(X, y, **fields):
    table = table_of(X, y=y, classes=tuple("abc"[: y.max() + 1]), **fields)
    return describe_table(table, "classification")["groups"].set_index("feature")


def follow_up(X, outcomes=(), mask=None, **fields):
    mask = np.ones(X.shape[1], bool) if mask is None else np.array(mask)
    table = table_of(X, outcomes=outcomes, **fields)
    return describe_clusters(table, "m", (X[:, 0] > 0) * 1, mask, np.nan_to_num(X[:, mask]))


@pytest.mark.parametrize("classes", [2, 3])
def test_numbers_equal_scipy_with_gaps(rng, classes):
    y = np.arange(41) % classes
    X = rng.normal(size=(41, 6)) * (1 + y[:, None]) + y[:, None]
    X[rng.random(X.shape) < 0.2] = np.nan
    X[:, 4], X[:, 5] = 0.1, np.nan
    found, parts = groups_of(X, y), [X[y == code, :4] for code in range(classes)]
    if classes == 2:
        expected = stats.ttest_ind(*parts[::-1], equal_var=False, nan_policy="omit")
    else:
        expected = stats.f_oneway(*parts, nan_policy="omit")
    first = found.query("group == 'a'")
    np.testing.assert_allclose(first[["statistic", "p_value"]][:4].T, tuple(expected))
    np.testing.assert_allclose(first.p_adjusted[:4], stats.false_discovery_control(expected.pvalue))
    np.testing.assert_allclose(first["mean"][:4], np.nanmean(parts[0], axis=0))
    np.testing.assert_allclose(first.sd[:4], np.nanstd(parts[0], axis=0, ddof=1))
    assert first.test[4:].tolist() == ["", ""] and first.sd["x4"] == 0


def test_categories_equal_scipy(rng):
    y, rows = np.arange(90) % 2, np.arange(90)
    X = np.c_[rng.integers(3, size=90), (rows < 12) * y, (rows < 8) * (1 + y)].astype(float)
    X[-1, 0] = np.nan
    found = groups_of(X, y, levels={0: tuple("pqrs"), 1: ("no", "yes"), 2: tuple("pqr")})
    counts = [pd.crosstab(column, y).to_numpy() for column in X.T]
    tests = found.groupby("feature").first()
    assert tests.test.tolist() == ["chi-square", "fisher", "fisher"]
    assert tests.p_value["x0"] == pytest.approx(stats.chi2_contingency(counts[0]).pvalue)
    assert tests.p_value["x1"] == pytest.approx(stats.fisher_exact(counts[1]).pvalue)
    tables = stats.random_table(counts[2].sum(axis=1), counts[2].sum(axis=0))
    every = [[[37 + 8 - a - b, 37 + a + b], [a, 4 - a], [b, 4 - b]] for a, b in np.ndindex(5, 5)]
    chances = tables.pmf(every)
    exact = chances[chances <= tables.pmf(counts[2]) * (1 + 1e-9)].sum()
    assert tests.p_value["x2"] == pytest.approx(exact, abs=0.004)
    assert found.loc["x0", "count"].tolist() == [*counts[0].ravel(), 0, 0]
    assert found.loc["x0", "n"].tolist() == [45, 44] * 4


def test_a_subject_counts_once(rng):
    X, y = np.c_[rng.normal(size=30), rng.integers(2, size=30)], np.arange(30) % 2
    subject, levels = rng.permutation(np.repeat(np.arange(30), 3)), {1: ("no", "yes")}
    grouped = groups_of(X[subject], y[subject], groups=subject, levels=levels)
    pd.testing.assert_frame_equal(grouped, groups_of(X, y, levels=levels))


def test_subjects_in_both_classes_are_paired_or_tested_once(rng):
    X, y, subject = rng.normal(size=(20, 1)), np.arange(20) % 2, np.arange(20) // 2
    paired = groups_of(X, y, groups=subject).p_value.iloc[0]
    assert paired == pytest.approx(stats.ttest_rel(X[1::2, 0], X[::2, 0]).pvalue)
    mixed = groups_of(X[:19], y[:19], groups=subject[:19]).p_value.iloc[0]
    expected = stats.ttest_ind(X[1:18:4, 0], X[2::4, 0], equal_var=False)
    assert mixed == pytest.approx(expected.pvalue)


def test_correlations_keep_the_features_nearest_the_target(rng):
    X = rng.normal(size=(60, 200))
    y = X[:, 150] + rng.normal(size=60)
    X[:5, 150], X[:, 0] = np.nan, 1
    found = describe_table(table_of(X, y=y, target="y"), "regression")["correlations"]
    row = found.set_index(["feature", "other"]).loc["x150", "y"]
    assert len(found) == 31**2
    assert (row.r, row.n) == pytest.approx((stats.pearsonr(X[5:, 150], y[5:]).statistic, 55))


def test_cluster_follow_up(rng, tmp_path):
    X = rng.normal(size=(200, 3))
    died, days = 1 + (rng.random(200) < expit(X[:, 0])), rng.normal(X[:, 0])
    outcomes = (Column("died", died * 1.0), Column("days", days))
    tables, high = follow_up(X, outcomes, [True, False, True]), X[:, 0] > 0
    p = tables["outcomes"].groupby("outcome").p_value.first()
    counts = pd.crosstab(died, high)
    assert p["died"] == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)
    assert p["days"] == pytest.approx(stats.ttest_ind(days[high], days[~high], equal_var=False)[1])
    assert tables["cluster_features"].descriptive[::2].tolist() == [True, False, True]
    assert tables["relieff"][["feature", "rank"]].values.tolist() == [["x0", 1], ["x2", 2]]
    assert tables["pca"].cluster.tolist() == (high + 1).tolist()
    assert set(tables["logistic"].event) == {"2"}
    for frame in tables.values():
        (tmp_path / "t.csv").write_bytes(csv_bytes(frame))
        pd.testing.assert_frame_equal(read_csv(tmp_path / "t.csv"), frame, check_exact=True)


@pytest.mark.parametrize("features", [1, 4, 50])
def test_components_equal_sklearn(rng, features):
    X = rng.normal(size=(20, features))
    tables, pca = follow_up(X), PCA(min(features, 2)).fit(X)
    found = tables["pca"][["pc1", "pc2", "pc1_share"]].to_numpy()
    np.testing.assert_allclose(abs(found[:, : pca.n_components]), abs(pca.transform(X)))
    assert found[0, 2] == pytest.approx(pca.explained_variance_ratio_[0])
    assert tables["outcomes"].empty and "logistic" not in tables


def test_stepwise_finds_the_planted_model_and_drops_a_proxy(rng):
    age, other, grade = rng.normal(0, 10, 900), rng.normal(size=900), np.arange(900) % 4 % 3
    proxy = age / 10 + other + 0.5 * rng.normal(size=900)
    event = (rng.random(900) < expit(age / 10 + other + (grade == 2))) * 1.0
    X = np.c_[age, other, grade, proxy, age, np.ones(900)]
    found = follow_up(X, (Column("o", event),), levels={2: ("I", "II", "III")})["logistic"]
    assert (found.feature + found.level).tolist() == ["x0", "x1", "x2II", "x2III"]
    fit = sm.Logit(event, sm.add_constant(np.c_[age, other, grade == 1, grade == 2])).fit(disp=0)
    expected = np.c_[np.exp(np.c_[fit.params, fit.conf_int()]), fit.pvalues][1:]
    np.testing.assert_allclose(
        found[["odds_ratio", "ci_low", "ci_high", "p_value"]], expected, 1e-5
    )


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (lambda x, flag: x > 0, "separates"),
        (lambda x, flag: (flag == 1) | (np.arange(100) % 3 == 0), "separates"),
        (lambda x, flag: np.arange(100) < 4, "has 4 cases"),
        (lambda x, flag: np.arange(100) % 4 < 2, "No feature"),
    ],
)
def test_no_odds_ratio_comes_with_a_reason(event, reason):
    x, flag = np.linspace(-1, 1, 100), np.arange(100) % 2
    found = follow_up(np.c_[x, flag], (Column("o", event(x, flag) * 1.0),))["logistic"]
    assert reason in found.reason.item() and found.odds_ratio.isna().all()
