"""The real tables that scikit-learn ships."""

from typing import Any

from sklearn import datasets

from fsopt.datasets.frame import Frame


def _frame(name: str, bunch: Any, target: str, **defaults: str) -> Frame:
    columns = dict(zip(map(str, bunch.feature_names), bunch.data.T, strict=True))
    columns[target] = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return Frame.of(name, columns, defaults={"target": target, **defaults})


def breast_cancer() -> Frame:
    return _frame("breast_cancer", datasets.load_breast_cancer(), "diagnosis", positive="malignant")


def wine() -> Frame:
    return _frame("wine", datasets.load_wine(), "cultivar")


def diabetes() -> Frame:
    return _frame("diabetes", datasets.load_diabetes(scaled=False), "progression")
