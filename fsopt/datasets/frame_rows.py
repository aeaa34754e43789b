"""Rows to predict, from a DataFrame."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fsopt.datasets.new_rows import NewRows, read_new_rows
from fsopt.datasets.table import Layout
from fsopt.errors import InputError

_ROW_NUMBER = "(row)"
_GATHERING = frozenset({"pivot", "per_subject"})
"""The keys of a dataset that make one sample of several rows."""


def read_frame_rows(
    frame: pd.DataFrame,
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    counts: bool,
    layout: Layout,
) -> NewRows:
    """It passes through a private file, so that every rule for a file's cells holds for it too."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"the rows must be a pandas DataFrame, not {type(frame).__name__}, since columns are "
            "matched by name."
        )
    mark = layout.decimal or "."

    def written(cell: object) -> object:
        return str(cell).replace(".", mark) if isinstance(cell, float) else cell

    cells = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells.isetitem(at, frame.iloc[:, at].astype(object).map(written))
    if not counts:  # A row with no value would be read as a blank line, and lose its place.
        cells = pd.concat([cells, pd.Series(1, frame.index, name=_ROW_NUMBER)], axis=1)
    in_rows = layout.model_copy(
        update={"header": True, "features_in_rows": False, "encoding": "utf-8"}
    )
    with TemporaryDirectory(prefix="fsopt-") as folder:
        path = Path(folder, "the DataFrame")
        cells.to_csv(path, sep="\t", decimal=mark, index=False)
        rows = read_new_rows(path, features, levels, counts, in_rows)
    if len(rows.X) != len(frame) and _GATHERING.isdisjoint(layout.shape):
        cause = " ".join(rows.notes) or "They are empty."
        raise InputError(f"some rows of the DataFrame are no data, so remove them. {cause}")
    for caution in rows.cautions:
        warnings.warn(caution, UserWarning, stacklevel=4)
    return rows
