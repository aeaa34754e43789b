"""The Broad Institute's GCT, versions 1.2 and 1.3: genes in rows, under a line with their count."""

import re
from itertools import islice

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.cells.names import SAMPLE, distinct
from fsopt.datasets.cells.values import tidy
from fsopt.datasets.formats.content import Content, Matrix, Reading
from fsopt.datasets.formats.delimited import LINE, DelimitedText, split_rows
from fsopt.errors import InputError

_HEADER_LINE = 3
_NO_ANNOTATION = "-666"
"""How the Connectivity Map's tools write an empty annotation."""


def read(text: str, origin: str, reading: Reading) -> Content:
    lines = LINE.finditer(text)
    top = list(islice(lines, _HEADER_LINE))
    sizes = [int(n) for n in re.findall("[0-9]{1,18}", top[1][0])] if len(top) > 2 else []
    if len(sizes) != (4 if "1.3" in top[0][0] else 2):
        raise InputError(
            f"{origin} starts as GCT, but its second line does not give the numbers of genes and "
            "samples (and, in version 1.3, of their annotations), above a header."
        )
    genes, samples = sizes[:2]
    # Version 1.2 has one column of descriptions, and no annotations of its samples.
    gene_columns, sample_rows = sizes[2:] or (1, 0)
    check_size(origin, genes, samples)
    about = [top[-1], *islice(lines, sample_rows)]
    # Empty lines stand in for those that are taken out, so that a message gives the right row.
    parts = "\n" * (_HEADER_LINE - 1), top[-1][0], "\n" * (len(about) - 1), text[about[-1].end() :]
    table = DelimitedText("".join(parts), origin)
    header, *rows = split_rows((line[0] for line in about), table.delimiter, origin)
    first = 1 + gene_columns
    ids = header[first:]
    while ids and not ids[-1].strip():
        ids.pop()
    if len(ids) != samples or any(len(row) < first + samples for row in rows):
        raise InputError(
            f"{origin}: its second line gives {samples:,} samples, and its header or a row of "
            f"annotations has another number (the header has {len(ids):,}). Correct one of them."
        )
    *names, key = distinct([*(tidy(row[0]) for row in rows), SAMPLE])
    annotations = {
        name: ["" if cell == _NO_ANNOTATION else cell for cell in row[first : first + samples]]
        for name, row in zip(names, rows, strict=True)
    }
    described = annotations | {key: ids} if annotations else {}
    return Content(Matrix(table, described, key, _HEADER_LINE, reading.decimal, first, genes))
