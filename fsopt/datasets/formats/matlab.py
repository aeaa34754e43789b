"""MATLAB's MAT files, with a matrix and perhaps its labels."""

import io
import math
from typing import Any

import numpy as np

from fsopt.datasets.cells.declared import Declared
from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.cells.names import numbered
from fsopt.datasets.formats.content import Content, Reading, Typed
from fsopt.errors import InputError
from fsopt.wording import quoted

# The names that scikit-feature and other collections give to features and labels.
_MATLAB_PAIRS = (("x", "y"), ("fea", "gnd"), ("data", "label"), ("data", "labels"))


def _dense(variable: Any) -> np.ndarray:
    return variable.toarray() if hasattr(variable, "toarray") else variable


def read(data: bytes, origin: str, reading: Reading) -> Content:
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{origin} is in MATLAB's 7.3 format. Save it again with the flag '-v7'.")
    held = {name.lower(): (name, shape) for name, shape, _ in whosmat(io.BytesIO(data))}
    pair = next((pair for pair in _MATLAB_PAIRS if held.keys() >= set(pair)), ("x",))
    if pair[0] not in held or len(held[pair[0]][1]) != 2:
        found = quoted(name for name, _ in held.values()) or "nothing"
        raise InputError(f"{origin} needs a matrix X and labels Y. It holds {found}.")
    check_size(origin, *sorted(held[pair[0]][1]))
    names = [held[key][0] for key in pair]
    if len(pair) > 1:
        check_size(origin, math.prod(held[pair[1]][1]), 1)
    variables = loadmat(io.BytesIO(data), variable_names=names, spmatrix=False)
    X = _dense(variables[names[0]])
    if np.iscomplexobj(X):
        raise InputError(f"{origin}: {names[0]} holds complex numbers. Save real ones.")
    X = X.astype(float, copy=False)
    if len(names) == 1:
        return Content(Typed(numbered(X.shape[1]), [X]))
    cells = map(np.ravel, _dense(variables[names[1]]).ravel())
    labels = [cell[0].item() if cell.size else None for cell in cells]
    if len(labels) not in X.shape:
        raise InputError(
            f"{origin}: {names[1]} must hold one label for each of the {len(X):,} rows of "
            f"{names[0]}, and holds {len(labels):,}."
        )
    X = X if len(X) == len(labels) else X.T
    table = Typed([*numbered(X.shape[1]), names[1]], [X, labels])
    return Content(table, Declared({"target": names[1]}))
