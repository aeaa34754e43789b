import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

import fsopt
from fsopt.runners.final_model import FinalModel

QUICK = {"seeds": 1, "report": False, "search": {"evaluations": 200}}


def test_predict_matches_columns_by_name_and_equals_kernel_ridge(planted_csv, fsopt_cli, tmp_path):
    dataset = planted_csv()
    spec = {
        "dataset": dataset,
        "optimizer": "pso",
        "advice": {"1": "=Refer"},
        "classifier": {"name": "kelm", "width": 4},
    }
    features = fsopt.run(QUICK | spec, tmp_path / "out")["final_models"]["feature"].tolist()
    known, new = (
        pd.read_csv(dataset["path"]),
        pd.read_csv(planted_csv(20, seed=1, name="new.csv")["path"]),
    )
    new.loc[0, features[0]] = 99
    new[features[::-1]].assign(unrelated="x").to_csv(tmp_path / "new.csv", index=False)
    done = fsopt_cli("predict", "out", "new.csv")
    predicted = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False)

    scaler = StandardScaler().fit(known[features])
    ridge = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.25).fit(
        scaler.transform(known[features]), 2 * known["y"] - 1
    )
    margins = ridge.predict(scaler.transform(new[features]))
    assert predicted["predicted"].tolist() == (margins > 0).astype(int).tolist()
    np.testing.assert_allclose(predicted["score"], (1 + np.tanh(margins)) / 2)
    assert features[0] in predicted.loc[0, "outside_range"]
    assert predicted["advice"].tolist() == ["'=Refer" if margin > 0 else "" for margin in margins]
    assert "nested accuracy" in done.stderr

    new.drop(columns=features[0]).to_csv(tmp_path / "short.csv", index=False)
    assert features[0] in fsopt_cli("predict", "out", "short.csv", status=2).stderr
    assert (
        "would replace the data"
        in fsopt_cli("predict", "out", "new.csv", "-o", "new.csv", status=2).stderr
    )


@pytest.mark.parametrize(
    "spec",
    [
        {
            "classifier": [
                "random_forest",
                "elm",
                "svm",
                "fknn",
                {"name": "kelm", "tune": True},
                "sklearn.naive_bayes.GaussianNB",
            ],
            "methods": {"optimizer": "recommended"},
            "folds": 2,
            "search": {"class_weight": "balanced"},
        },
        {
            "task": "regression",
            "folds": 2,
            "optimizer": ["none", "forward"],
            "regressor": "kelm",
            "methods": {"regressor": {"name": "weighted_ensemble", "members": ["tree", "svr"]}},
        },
        {"task": "clustering", "optimizer": ["idoa", "none"]},
    ],
    ids=["classification", "regression", "clustering"],
)
def test_every_kind_of_model_loads_as_it_was_fitted(spec, planted_csv, tmp_path):
    dataset = planted_csv(effect=3)
    frame = pd.read_csv(dataset["path"])
    frame["site"] = np.array(["north", "south", "west"])[np.arange(60) % 3]
    frame.loc[::7, "f1"] = np.nan
    frame.to_csv(dataset["path"], index=False)
    dataset["target"] = "f0" if spec.get("task") == "regression" else "y"
    tables = fsopt.run(QUICK | spec | {"dataset": dataset}, tmp_path / "out")
    assert set(tables["final_models"]["method"]) == set(tables["summary"]["method"])
    for method, file in tables["final_models"][["method", "file"]].drop_duplicates().values:
        model = FinalModel.open(tmp_path / "out", method)
        assert (model.card.method, model.drifted_rows) == (method, 0)
        with np.load(tmp_path / "out" / file, allow_pickle=False) as stored:
            values = model.predict(stored["X"]).values
        if model.card.task == "clustering":
            assigned = tables["assignments"].query("method == @method")["cluster"]
            assert values.astype(int).tolist() == assigned.tolist()


def test_a_leaky_method_gets_no_model(planted_csv, tmp_path):
    leaky = {"optimizer": "woa", "select_on": "test_fold"}
    fsopt.run(QUICK | {"dataset": planted_csv(), "methods": leaky}, tmp_path / "out")
    with pytest.raises(fsopt.InputError, match="no final model"):
        FinalModel.open(tmp_path / "out")


def test_a_model_file_cannot_run_code(planted_csv, tmp_path):
    fsopt.run(QUICK | {"dataset": planted_csv(), "optimizer": "none"}, tmp_path / "out")
    (path,) = (tmp_path / "out" / "models").iterdir()
    arrays = dict(np.load(path))
    card = json.loads(arrays["card"].tobytes()) | {
        "learner": {"name": "os.system", "command": "true"}
    }
    np.savez(path, **arrays | {"card": np.frombuffer(json.dumps(card).encode(), np.uint8)})
    with pytest.raises(fsopt.InputError, match="is not allowed"):
        FinalModel(path)
    np.savez(path, **arrays | {"X": np.array([{"pickled": 1}], dtype=object)})
    with pytest.raises(fsopt.InputError, match="damaged"):
        FinalModel(path)
