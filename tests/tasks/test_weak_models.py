"""Figures that cannot be had, or trusted, are left out."""

import numpy as np
import pandas as pd
import pytest

import fsopt

TARGETS = {"classification": {"target": "y"}, "survival": {"target": "event", "time": "days"}}


def tables_of(folder, task, effect, **keys):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 3))
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    frame["y"] = 1 * (effect * X[:, 0] + rng.logistic(size=90) > 0)
    frame["days"] = rng.exponential(100 * np.exp(-effect * X[:, 0] / 2))
    frame["event"] = 1 * (rng.random(90) < 0.8)
    frame.to_csv(file := folder / "cohort.csv", index=False)
    dataset = {"path": str(file), "features": ["a", "b", "c"]} | TARGETS[task]
    return fsopt.run({"task": task, "dataset": dataset, "seeds": 1, "folds": 3} | keys, n_jobs=1)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("effect", [0, 3])
def test_only_a_model_that_beats_chance_has_an_interval_for_its_slope(tmp_path, task, effect):
    summary = tables_of(tmp_path, task, effect, optimizer="none")["summary"].set_index("metric")
    assert np.isfinite(summary.loc["calibration_slope", "ci_low"]) == bool(effect)


@pytest.mark.parametrize(
    ("task", "metric", "listed"),
    [("classification", "average_precision", True), ("survival", "brier", False)],
)
def test_the_score_by_size_has_no_empty_metric(tmp_path, task, metric, listed):
    sizes = tables_of(tmp_path, task, 3, rank_by=metric)["sizes"]
    assert sizes["mean"].notna().all()
    assert (metric in set(sizes["metric"])) == listed
