"""Which columns are a sample's measurements of one kind, and which are covariates beside them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fsopt.datasets.cells.names import spaced
from fsopt.datasets.roles.assign import Roles
from fsopt.datasets.roles.features import Features
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.spec import DatasetSpec
from fsopt.slabs import slabs

_CLINICAL = re.compile(
    r"male|female|"
    r"(\S+ )?(age|sex|gender|bmi|weight|height|stage|grade|smoker|smoking|ecog|batch|plate)"
    r"( (at \S+|in \S+|years?|yrs?|y|months|days|kg|cm|kg m2|status|group|code|number))?"
)
"""Whole names, since a gene may be called BMI1 and a protein `cell growth stage factor`."""
_MOST_WHOLE = 0.1
"""Where under this share of the columns hold whole numbers, those are no measured intensities."""


@dataclass(frozen=True)
class Genes:
    columns: list[int]
    """By position in the grid, with those that `features` keeps from the model."""
    covariates: list[int]
    """The features that are no genes."""


def find_genes(
    shaped: Shaped,
    spec: DatasetSpec,
    roles: Roles,
    features: Features,
    named: Collection[str],
    ids: Collection[int],
) -> Genes:
    """`named` are covariates that the spec names outside its dataset. `ids` number the rows."""
    grid = shaped.grid
    kept = {grid.named(name) for name in spec.keep} | roles.categories
    kept |= {features.columns[at] for at in features.levels}
    empty = np.isnan(np.fmax.reduce(grid.values))
    others = [
        column
        for column in set(roles.free).difference(roles.candidates, ids)
        if not (column in grid.words or empty[column] or grid.names[column] in shaped.unshared)
    ]

    def is_gene(column: int) -> bool:
        name = grid.names[column]
        return not (
            column in kept
            or name in grid.annotations
            or name in features.units
            or shaped.shown.get(name, name) in named
            or _CLINICAL.fullmatch(spaced(name))
        )

    genes = np.array(list(filter(is_gene, sorted([*features.columns, *others]))), np.intp)
    development = grid.values[grid.places.file_codes == 0] if spec.test else grid.values
    whole = _are_whole(development)[genes]
    if whole.sum() < _MOST_WHOLE * len(genes) and not spec.counts:
        genes = genes[~whole]
    return Genes(genes.tolist(), np.setdiff1d(features.columns, genes).tolist())


def _are_whole(values: np.ndarray) -> np.ndarray:
    """A column that never varies is left to the genes: it is one that was never detected."""
    whole = np.fmin.reduce(values) < np.fmax.reduce(values)
    for slab in slabs(*values.shape):
        whole &= ~(np.abs(np.rint(values[slab]) - values[slab]) > 0).any(axis=0)
    return whole
