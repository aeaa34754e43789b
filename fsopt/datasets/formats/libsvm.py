"""LIBSVM's and SVMlight's sparse text: a label, then index:value for what is not 0."""

import io

from sklearn.datasets import load_svmlight_file

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.formats.columns import Columns, exact
from fsopt.datasets.formats.content import Content, Reading
from fsopt.errors import InputError

_TARGET = "label"


def read(text: str, origin: str, reading: Reading) -> Content:
    check_size(origin, text.count("\n"), 1)
    lines = io.BytesIO(text.replace("\r", "\n").encode())
    try:
        # Indices are kept as written, so that two files name their columns alike. Looking for
        # query ids is slow, so it is done only where there are some.
        X, labels, *queries = load_svmlight_file(lines, zero_based=True, query_id="qid:" in text)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{origin} starts as LIBSVM, but has a line that is not one label and then "
            f"index:value in rising order ({error}). Correct it, or save the table as CSV."
        ) from error
    first = 0 if (X.indices == 0).any() else 1
    check_size(origin, X.shape[0], X.shape[1] - first)
    table = Columns()
    table.add(_TARGET, labels)
    table.add_matrix([f"x{index}" for index in range(first, X.shape[1])], X.toarray()[:, first:])
    if queries and len(queries[0]) == len(labels):
        table.add("qid", exact(queries[0]))
        table.annotate(-1)
    return table.content(defaults={"target": _TARGET}, samples_in_rows=True, absent_is_zero=True)
