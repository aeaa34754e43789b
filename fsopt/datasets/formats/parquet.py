"""Apache Parquet."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.cells.values import EXACT_DIGITS
from fsopt.datasets.formats.content import Content, Reading, Typed


def read(data: bytes, origin: str, reading: Reading) -> Content:
    file = parquet.ParquetFile(pa.BufferReader(data))
    check_size(origin, file.metadata.num_rows, file.metadata.num_columns)
    table = file.read()
    columns = []
    for column in table.columns:
        is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        numbers = column.to_numpy().astype(float) if is_number else None
        is_exact = numbers is not None and not (np.abs(numbers) >= 10**EXACT_DIGITS).any()
        columns.append(numbers if is_exact else column.to_pylist())
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Content(Typed(names, columns))
