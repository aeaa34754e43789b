"""Rows to predict, read by the same rules as the table that the model was fitted on."""

from fsopt.datasets.new_rows.rows import NewRows, read_new_rows
from fsopt.datasets.new_rows.typed import as_written, read_typed_row, why_not_typed

__all__ = ["NewRows", "as_written", "read_new_rows", "read_typed_row", "why_not_typed"]
