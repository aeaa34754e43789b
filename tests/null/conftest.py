"""Every reported metric from predictions.csv, by scikit-learn and SciPy alone."""

import warnings

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics as sk


def _mean(values, weights=None):
    known = ~np.isnan(values := np.array(values, float))
    weights = np.ones(len(values)) if weights is None else np.array(weights)
    return np.average(values[known], weights=weights[known]) if known.any() else np.nan


def _recalibrated(occurred, risk):
    """The calibration slope and intercept, where the likelihood has a maximum."""
    logit = special.logit(risk.clip(1e-15, 1 - 1e-15))
    if occurred.all() or not occurred.any():
        return np.nan, np.nan
    options = {"family": sm.families.Binomial()}
    held = sm.GLM(occurred * 1.0, np.ones(len(risk)), offset=logit, **options).fit(tol=1e-13)
    ones, others = logit[occurred], logit[~occurred]
    if ones.min() >= others.max() or others.min() >= ones.max():
        return np.nan, held.params[0]
    free = sm.GLM(occurred * 1.0, sm.add_constant(logit), **options).fit(tol=1e-13)
    return free.params[1], held.params[0]


def _risks(rows, actual, classes):
    columns = (
        {c: f"probability_{c}" for c in classes} if classes[2:] else {classes[1]: "probability"}
    )
    sides = [(actual == label, rows[column].to_numpy()) for label, column in columns.items()]
    slopes, intercepts = zip(*(_recalibrated(*side) for side in sides), strict=True)
    risks = rows[list(columns.values())].to_numpy().squeeze()
    precisions = [sk.average_precision_score(*side) for side in sides if side[0].any()]
    return {
        "brier": sk.brier_score_loss(actual.astype(int), risks, labels=range(len(classes))),
        "calibration_slope": _mean(slopes),
        "calibration_intercept": _mean(intercepts),
        "average_precision": _mean(precisions),
    }


def _classification(rows, classes):
    actual, predicted = (rows[c].astype(str).to_numpy(str) for c in ("actual", "predicted"))
    labels = classes[1:] if len(classes) == 2 else classes
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        actual, predicted, labels=labels, average="macro", zero_division=0
    )

    if len(labels) == 1 and labels[0] not in predicted:
        precision = np.nan  # Other studies may define it. If none does, it counts as 0.

    def auc(label):
        score = rows["score" if len(classes) == 2 else f"score_{label}"].to_numpy()
        folds = rows.groupby("fold").indices.values()
        usable = [at for at in folds if 0 < np.mean(actual[at] == label) < 1]
        return _mean([sk.roc_auc_score(actual[at] == label, score[at]) for at in usable])

    return {
        "accuracy": sk.accuracy_score(actual, predicted),
        "sensitivity": recall,
        "specificity": np.mean([sk.recall_score(actual != c, predicted != c) for c in labels]),
        "mcc": sk.matthews_corrcoef(actual, predicted),
        "precision": precision,
        "npv": _mean(
            [sk.precision_score(actual != c, predicted != c, zero_division=np.nan) for c in labels]
        ),
        "f1": f1,
        **_risks(rows, actual, classes),
        "auc": _mean([auc(label) for label in labels]),
    }


def _regression(rows, _):
    o, p = rows["actual"].to_numpy(float), rows["predicted"].to_numpy(float)
    rmse, potential = sk.root_mean_squared_error(o, p), abs(p - o.mean()) + abs(o - o.mean())
    return {
        "rmse": rmse,
        "coverage": rows["actual"].between(rows["lower"], rows["upper"]).mean(),
        "mae": sk.mean_absolute_error(o, p),
        "mbe": np.mean(p - o),
        "r": stats.pearsonr(o, p).statistic if np.ptp(p) else 0,
        "r2": sk.r2_score(o, p),
        "rrmse": 100 * rmse / o.mean(),
        "nse": sk.r2_score(o, p),
        "wi": 1 - np.sum((p - o) ** 2) / np.sum(potential**2),
        "wi_absolute": 1 - np.sum(abs(p - o)) / np.sum(potential),
    }


@pytest.fixture
def oracle():
    def measure(rows, classes=()):
        """Of one seed's predictions: within each study, then averaged by their sizes."""
        studies = [part for _, part in rows.groupby("study")] if "study" in rows else []
        studies = studies or [rows]
        with warnings.catch_warnings(action="ignore"):
            found = [(_classification if classes else _regression)(s, classes) for s in studies]
        sizes = [len(part) for part in studies]
        means = {name: _mean([one[name] for one in found], sizes) for name in found[0]}
        return means | {
            name: np.nan_to_num(means[name]) for name in {"precision", "npv"} & set(means)
        }

    return measure
