"""The tables that come with fsopt."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsopt.datasets.frame import Frame


@dataclass(frozen=True)
class Builtin:
    description: str
    source: str
    maker: str
    """`module:function` inside fsopt.datasets, imported on use."""
    task: str = "classification"

    @property
    def simulated(self) -> bool:
        return self.maker.startswith("simulated.")

    def frame(self) -> "Frame":
        return resolve_name(f"fsopt.datasets.{self.maker}")()


BUILTINS = {
    "breast_cancer": Builtin(
        "Real: 569 breast masses, 30 features of cell nuclei, benign or malignant",
        "Wisconsin Diagnostic Breast Cancer (Wolberg, Street and Mangasarian), "
        "UCI Machine Learning Repository, as shipped with scikit-learn.",
        "bundled:breast_cancer",
    ),
    "wine": Builtin(
        "Real: 178 wines, 13 chemical measurements, 3 cultivars",
        "Wine recognition (Forina et al.), UCI Machine Learning Repository, "
        "as shipped with scikit-learn.",
        "bundled:wine",
    ),
    "diabetes": Builtin(
        "Real: 442 patients, 10 features, disease progression after a year (regression)",
        "Diabetes (Efron, Hastie, Johnstone and Tibshirani 2004), as shipped with scikit-learn.",
        "bundled:diabetes",
        "regression",
    ),
    "ph_mice": Builtin(
        "Simulated: 107 mice, 25 blood indicators, normoxic or pulmonary hypertension (P1)",
        "Simulated from the means and standard deviations in Table 2 of P1. No row is a real mouse.",
        "simulated.ph_mice:frame",
    ),
}
