"""AnnData's .h5ad: a matrix, with the columns of `obs` as annotations of its samples."""

import io
import warnings
from typing import Any

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.cells.names import SAMPLE, distinct
from fsopt.datasets.formats.choosing import choice_notes, named_table
from fsopt.datasets.formats.columns import Columns, of_series
from fsopt.datasets.formats.content import Content, Reading
from fsopt.errors import InputError, choices, import_extra


def _matrices(file: Any) -> dict[str, tuple[str, str]]:
    """Where each matrix and the table of its features are."""
    layers = {name: (f"layers/{name}", "var") for name in file.get("layers", ())}
    places = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")} | layers
    return {
        name: place
        for name, place in places.items()
        if place[0] in file and file[place[0]].attrs.get("encoding-type") != "null"
    }


def _feature_names(var: Any, column: str | None, origin: str) -> list[str]:
    if column is None:
        return list(map(str, var.index))
    if column not in var:
        hint = choices(column, var.columns)
        raise InputError(f"feature_names: `var` of {origin} has no column {column!r}. {hint}")
    return list(map(str, var[column].astype(object).fillna(var.index.to_series())))


def read(data: bytes, origin: str, reading: Reading) -> Content:
    read_element = import_extra("anndata", "formats").io.read_elem
    h5py = import_extra("h5py", "formats")
    # Only the parts that are used are read, since graphs and other layers can be far larger.
    with h5py.File(io.BytesIO(data)) as file, warnings.catch_warnings(action="ignore"):
        if not ("obs" in file and "var" in file and (matrices := _matrices(file))):
            raise InputError(
                f"{origin} is an HDF5 file, such as a loom, GCTX or 10x file, with no AnnData "
                "matrix. Open it with the program that wrote it, and save it as .h5ad or CSV."
            )
        if not isinstance(file["obs"], h5py.Group):
            raise InputError(
                f"{origin} is from an anndata older than 0.7. Read it with anndata.read_h5ad, "
                "and write it again."
            )
        name = named_table(reading.sheet or "1", list(matrices), origin, "matrix")
        stored, var = (file[place] for place in matrices[name])
        is_sparse = isinstance(stored, h5py.Group)
        check_size(origin, *map(int, stored.attrs["shape"] if is_sparse else stored.shape))
        matrix, obs, var = map(read_element, (stored, file["obs"], var))
    if is_sparse:
        matrix.check_format()
        matrix = matrix.toarray()
    about = [*obs.columns, SAMPLE]
    names = distinct([*about, *_feature_names(var, reading.feature_names, origin)])
    table = Columns()
    table.add_matrix(names[len(about) :], matrix)
    for column, series in obs.items():
        table.add(column, of_series(series))
    table.add(names[len(about) - 1], obs.index.tolist())
    table.annotate(matrix.shape[1])
    notes = choice_notes("Matrix", name, matrices, origin, reading)
    return table.content(*notes, samples_in_rows=True)
