"""The steps that change the table once its files are read and joined, in their order."""

from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.recoding import recode
from fsopt.datasets.spec import DatasetSpec


def reshape(shaped: Shaped, spec: DatasetSpec) -> Shaped:
    return shaped.with_grid(recode(shaped.grid, spec.missing, spec.replace))
