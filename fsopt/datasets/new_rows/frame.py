"""Rows to predict, from a DataFrame."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fsopt.datasets.formats.columns import of_series
from fsopt.datasets.formats.content import Coded, Reading, Typed
from fsopt.datasets.new_rows.rows import NewRows, rows_of
from fsopt.datasets.new_rows.values import in_training_style
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.body import decimal_mark, grid_of_columns
from fsopt.datasets.shaping.header import refuse_repeated_names
from fsopt.datasets.table import Layout
from fsopt.errors import InputError

_ORIGIN = "the DataFrame"


def _column(series: pd.Series) -> Any:
    if series.dtype == object:
        # A cell may hold a list, which could not be compared with the others.
        series = series.map(lambda cell: cell if pd.api.types.is_scalar(cell) else str(cell))
    return of_series(series)


def _shaped(frame: pd.DataFrame, layout: Layout) -> Shaped:
    """Every row counts, even an empty one, so that the answers line up with the frame."""
    names = [str(name).strip() or f"unnamed {n}" for n, name in enumerate(frame.columns, 1)]
    cells = Typed(names, [_column(series) for _, series in frame.items()])
    levels = [column.levels for column in cells.columns if isinstance(column, Coded)]

    def read(mark: str | None) -> Shaped:
        mark = mark or decimal_mark(levels, _ORIGIN, Reading(), "")
        return Shaped(grid_of_columns(cells, _ORIGIN, Reading(decimal=mark)))

    shaped = in_training_style(read, layout)
    refuse_repeated_names(shaped.grid)
    return shaped


def read_frame_rows(
    frame: pd.DataFrame,
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    counts: bool,
    layout: Layout,
) -> NewRows:
    """Its cells mean what a file's would."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"the rows must be a pandas DataFrame, not {type(frame).__name__}, since columns are "
            "matched by name."
        )
    if frame.empty:
        raise InputError(f"{_ORIGIN} has no rows of data.")
    layout = layout.for_features(features).model_copy(update={"has_labels": False})
    rows = rows_of(_shaped(frame, layout), features, levels, counts, layout)
    for caution in rows.cautions:
        warnings.warn(caution, UserWarning, stacklevel=4)
    return rows
