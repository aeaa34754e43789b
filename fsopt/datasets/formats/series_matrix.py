"""A series matrix of NCBI's Gene Expression Omnibus."""

import re

from fsopt.datasets.cells.declared import Declared, Series
from fsopt.datasets.cells.values import tidy
from fsopt.datasets.formats.content import Content, Matrix, Reading
from fsopt.datasets.formats.delimited import DelimitedText, split_rows
from fsopt.errors import InputError

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_SAMPLE_LINES = {
    "!Sample_geo_accession": "geo_accession",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
    "!Sample_description": "description",
    "!Sample_platform_id": "platform_id",
}


def _annotations(lines: list[list[str]], origin: str) -> dict[str, list[str]]:
    """One row a sample. Samples need not list their characteristics in the same order."""
    ids = next((cells for key, *cells in lines if key == "!Sample_geo_accession"), [])
    if not (samples := len(list(filter(None, ids)))):
        raise InputError(f"{origin} has no !Sample_geo_accession line. Download it again.")
    columns: dict[str, list[str]] = {name: [] for name in _SAMPLE_LINES.values()}
    characteristics = 0
    for key, *cells in lines:
        cells = (cells + [""] * samples)[:samples]
        if key in _SAMPLE_LINES:
            columns[_SAMPLE_LINES[key]] = columns[_SAMPLE_LINES[key]] or cells
        elif key.startswith("!Sample_characteristics_ch"):
            characteristics += 1
            channel = "" if key.endswith("1") else f" ({key[-3:]})"
            for sample, cell in enumerate(cells):
                name, colon, value = cell.partition(":")
                name = tidy(name) + channel if colon else f"characteristics_{characteristics}"
                name = f"{name} (characteristic)" if name in _SAMPLE_LINES.values() else name
                if cell.strip():
                    column = columns.setdefault(name, [""] * samples)
                    value = value if colon else cell
                    column[sample] = f"{column[sample]};{value}" if column[sample] else value
    return {name: cells for name, cells in columns.items() if cells}


def read(text: str, origin: str, reading: Reading) -> Content:
    head, _, rest = text.partition(_BEGIN)
    table, end, _ = rest.partition(_END)
    if not end:
        raise InputError(f"{origin} ends before its {_END} line. Download it again.")
    # Line by line, so that a stray quote in an abstract cannot swallow the lines after it.
    kept = [line for line in re.split("[\r\n]+", head) if re.match('"?!S(ample|eries_[gps])', line)]
    lines = [split_rows([line], "\t", origin)[0] for line in kept if "_summary" not in line[:20]]
    about = _annotations(lines, origin)
    table = re.sub(r"\A[^\r\n]*[\r\n]+", "", table).rstrip('"').rstrip("\r\n")
    values = DelimitedText(table, origin) if re.search("[\r\n]", table) else None

    def series(key: str) -> list[str]:
        return [cells[0] for name, *cells in lines if name == f"!Series_{key}" and cells]

    accession = "".join(re.findall("GSE[0-9]+", "".join(series("geo_accession")))[:1])
    papers = "".join(f", PMID {number}" for number in series("pubmed_id")[:1])
    files = [address.rsplit("/", 1)[-1] for address in series("supplementary_file")]
    declared = Declared(credit=f"NCBI GEO {accession}{papers}", series=Series(accession, files))
    return Content(Matrix(values, about, "geo_accession"), declared)
