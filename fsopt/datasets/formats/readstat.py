"""What SPSS, Stata and SAS share: ReadStat reads them, and makes declared missing values NaN."""

import codecs
import io
from collections.abc import Callable, Mapping
from typing import Any

from fsopt.datasets.cells.limits import check_size, most_rows
from fsopt.datasets.formats.columns import Columns, as_typed, of_series
from fsopt.datasets.formats.content import Coded, Reading
from fsopt.errors import InputError, import_extra


class StatisticsFile:
    def __init__(self, reader: str, data: bytes, origin: str, reading: Reading) -> None:
        """`reader` is the name of pyreadstat's function."""
        self._library = import_extra("pyreadstat", "formats")
        self._reader: Callable = getattr(self._library, reader)
        self._data, self._origin = data, origin
        encoding = reading.encoding
        self.options = {"encoding": codecs.lookup(encoding).name} if encoding else {}
        self.about = self._read(metadataonly=True, output_format="dict")[1]

    def _read(self, **options: Any) -> Any:
        try:
            return self._reader(io.BytesIO(self._data), **self.options, **options)
        except (UnicodeError, self._library.ReadstatError) as error:
            if not isinstance(error, UnicodeError) and "encoding" not in str(error):
                raise
            raise InputError(
                f"{self._origin} has text in another encoding than was expected. "
                "Set `encoding:`, such as cp1252 or gb18030."
            ) from error

    def _frame(self) -> Any:
        width = len(self.about.column_names)
        check_size(self._origin, self.about.number_rows or 0, width)
        # Some files do not give their rows, so reading stops just past the limit.
        frame = self._read(row_limit=most_rows(width) + 1)[0]
        check_size(self._origin, *frame.shape)
        return frame

    def columns(self, labels: Mapping[str, Mapping[Any, str]] | None = None) -> Columns:
        """`labels` are each column's value labels, if the file itself does not hold them."""
        labels = labels or self.about.variable_value_labels
        frame, table = self._frame(), Columns()
        # On a wide table, pandas is slow to hand over its columns one by one.
        floats = frame.select_dtypes("float64")
        numbers = dict(zip(floats.columns, floats.to_numpy().T, strict=True))
        for name in frame.columns:
            stored = self.about.readstat_variable_types[name]
            column = numbers[name] if name in numbers else of_series(frame[name])
            if stored == "float" and not isinstance(column, Coded):
                column = as_typed(column)
            own = labels.get(name, {})
            # Among numbers, a letter is the tag of a missing value, such as Stata's .a.
            own = {code: own[code] for code in own if isinstance(code, str) == (stored == "string")}
            table.add(name, column, own)
        return table
