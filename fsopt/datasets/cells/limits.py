"""The largest table that is read."""

from fsopt.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 100_000_000


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows > most_rows(columns) or columns > MAX_COLUMNS:
        raise InputError(
            f"{origin} has about {rows:,} rows and {columns:,} columns. The limits are "
            f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. "
            "Save the part that you need as a smaller file."
        )
