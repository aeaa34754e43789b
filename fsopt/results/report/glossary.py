"""Each metric's name in full, and what it means."""

from fsopt.results.metrics import Metric
from fsopt.results.report.study import Study

_IN_FULL = {
    "auc": "area under the ROC curve",
    "mcc": "Matthews correlation coefficient",
    "npv": "negative predictive value",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "mbe": "mean bias error",
    "r": "Pearson correlation",
    "r2": "coefficient of determination",
    "rrmse": "relative root mean squared error",
    "nse": "Nash-Sutcliffe efficiency",
    "wi": "Willmott index of agreement",
    "c_index": "concordance index",
    "c_uno": "concordance index with Uno's weights",
}
_MEANINGS = {
    "accuracy": "The share of rows that were given the right class.",
    "sensitivity": "The share of positive rows that were called positive. Also called recall.",
    "specificity": "The share of negative rows that were called negative.",
    "precision": "The share of positive calls that were right: the positive predictive value, PPV.",
    "npv": "The share of negative calls that were right.",
    "f1": "The harmonic mean of precision and sensitivity.",
    "mcc": "How well the calls match the true classes: 0 is chance, and 1 is perfect.",
    "auc": "How often a positive row is ranked above a negative one: 0.5 is chance.",
    "average_precision": "The mean precision over all cut-offs. Chance gives the prevalence.",
    "brier": "The mean squared error of the predicted risks. Lower is better.",
    "calibration_slope": "It is 1 for true risks, and below 1 for risks that are too extreme.",
    "calibration_intercept": "It is 0 for true risks, and above 0 for risks that are too low.",
    "rmse": "The typical size of an error, in the target's unit. Large errors count most.",
    "mae": "The average size of an error, in the target's unit.",
    "mbe": "The average prediction less the average true value.",
    "r": "How closely predictions rise and fall with the true values, from -1 to 1.",
    "r2": "The share of the target's variance that is explained. Predicting the mean gives 0.",
    "rrmse": "The RMSE as a percentage of the target's mean.",
    "nse": "Another name for R².",
    "wi": "It runs from 0 to 1, where predictions are perfect.",
    "coverage": "The share of true values that lie within their prediction intervals.",
    "c_index": "How often the earlier of two events had the higher risk: 0.5 is chance.",
    "c_uno": "The same, weighted so that it depends less on how long subjects were followed.",
    "silhouette": "How much nearer a row is to its own cluster than to the next, from -1 to 1.",
    "agreement": "The adjusted Rand index between the seeds' clusters: 1 is identical, 0 chance.",
    "fitness": "The value that the search minimises. Lower is better.",
    "error": "How far the fitness lies above the function's known minimum.",
}
_HELD_OUT = "Held-out", "Scored on rows that took no part in choosing or fitting the model."


def spelled_out(metric: Metric) -> str:
    """For its first use in a sentence."""
    in_full = _IN_FULL.get(metric.name, metric.label)
    return metric.label if in_full == metric.label else f"{in_full} ({metric.label})"


def glossary(study: Study) -> list[tuple[str, str]]:
    """Each metric with its meaning, the main ones first."""
    terms = [_HELD_OUT] if study.held_out else []
    for metric in study.analysis.by_prominence:
        in_full = _IN_FULL.get(metric.name, metric.label)
        term = metric.heading if in_full == metric.label else f"{metric.heading}: {in_full}"
        if metric.name in _MEANINGS:
            terms.append((term, _MEANINGS[metric.name]))
    return terms
