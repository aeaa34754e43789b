"""Sources whose columns come with types: MATLAB, Parquet and OpenML."""

import io
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from fsopt.datasets.cells import split_cells, tidy
from fsopt.datasets.frame import Frame, check_size, numbered
from fsopt.datasets.grid import framed
from fsopt.datasets.header import Reading
from fsopt.errors import InputError
from fsopt.wording import quoted

# The names that scikit-feature and other collections give to features and labels.
_MATLAB_PAIRS = (("x", "y"), ("fea", "gnd"), ("data", "label"), ("data", "labels"))


def _frame(origin: str, names: list[str], columns: list[Any], reading: Reading) -> Frame:
    """Each column is a float array, or a list of cells."""
    values = np.empty((len(columns), len(columns[0]) if columns else 0))
    words = {}
    for position, column in enumerate(columns):
        if isinstance(column, list):
            column, words[position] = split_cells(column, reading.decimal or ".")
        values[position] = column
    return framed(values.T, words, list(map(tidy, names)), 0, origin, reading, ".")


def read_matlab(data: bytes, origin: str) -> Frame:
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
    variables = loadmat(io.BytesIO(data), variable_names=names)
    X = variables[names[0]]
    X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)
    if len(names) == 1:
        return Frame(origin=origin, names=numbered(X.shape[1]), values=X)
    labels = [np.ravel(cell)[0].item() for cell in variables[names[1]].ravel()]
    if len(labels) not in X.shape:
        raise InputError(
            f"{origin}: {names[1]} must hold one label for each of the {len(X):,} rows of "
            f"{names[0]}, and holds {len(labels):,}."
        )
    X = X if len(X) == len(labels) else X.T
    frame = _frame(origin, [*numbered(X.shape[1]), names[1]], [*X.T, labels], Reading())
    return replace(frame, defaults={"target": names[1]})


def read_parquet(data: bytes, origin: str, reading: Reading) -> Frame:
    import pyarrow as pa
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(data))
    check_size(origin, file.metadata.num_rows, file.metadata.num_columns)
    table = file.read()
    columns = []
    for column in table.columns:
        is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        numbers = column.to_numpy().astype(float) if is_number else None
        is_exact = numbers is not None and not (np.abs(numbers) >= 1e15).any()
        columns.append(numbers if is_exact else column.to_pylist())
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return _frame(origin, names, columns, reading)


def read_openml(name: str) -> Frame:
    from sklearn.datasets import fetch_openml

    from fsopt.datasets.download import cache_folder

    which: dict[str, Any] = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        # The version that was taken is reported below.
        with warnings.catch_warnings(action="ignore"):
            bunch = fetch_openml(**which, as_frame=True, data_home=str(cache_folder()))
    except (OSError, ValueError) as error:
        raise InputError(
            f"openml: {name!r} could not be fetched ({error}). Check the name and the "
            "connection, or download its ARFF file from openml.org and give that as `path:`."
        ) from error
    about, table = bunch.details, bunch.frame
    origin = f"OpenML dataset {about['id']} ({about['name']}, version {about['version']})"
    check_size(origin, *table.shape)
    columns = [
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind in "fiu"
        else column.astype(object).where(column.notna(), None).tolist()
        for _, column in table.items()
    ]
    frame, targets = _frame(origin, list(table.columns), columns, Reading()), bunch.target_names
    if len(targets) > 1:
        frame.aside = set(map(tidy, targets))
        frame.notes.append(
            f"OpenML lists several targets, and none is a feature: {quoted(targets)}."
        )
    return replace(
        frame,
        categorical=set(table.select_dtypes("category").columns),
        defaults={"target": targets[0]} if targets else {},
    )
