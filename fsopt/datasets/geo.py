"""NCBI's Gene Expression Omnibus: series matrices, and the addresses of a series' files."""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from fsopt.datasets.cells import tidy
from fsopt.datasets.delimited import read_delimited, split_rows
from fsopt.datasets.download import cache_folder, fetch
from fsopt.datasets.frame import Frame, code
from fsopt.datasets.header import Reading
from fsopt.datasets.layouts import join_labels, turn
from fsopt.datasets.spec import NCBI_COUNTS, DatasetSpec
from fsopt.errors import InputError
from fsopt.wording import quoted

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_SAMPLE_LINES = {
    "!Sample_geo_accession": "geo_accession",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
    "!Sample_description": "description",
    "!Sample_platform_id": "platform_id",
}


def _annotations(lines: list[list[str]], origin: str) -> Frame:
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
    about = Frame.of_labels({name: cells for name, cells in columns.items() if cells}, origin)
    return replace(about, turned=True, lines=about.lines + 1)


def read_series_matrix(text: str, origin: str) -> Frame:
    """The samples' annotations, after their expression values if the file has any."""
    head, _, rest = text.partition(_BEGIN)
    table, end, _ = rest.partition(_END)
    if not end:
        raise InputError(f"{origin} ends before its {_END} line. Download it again.")
    # Line by line, so that a stray quote in an abstract cannot swallow the lines after it.
    kept = [line for line in re.split("[\r\n]+", head) if re.match('"?!S(ample|eries_[gps])', line)]
    lines = [split_rows([line], "\t", origin)[0] for line in kept if "_summary" not in line[:20]]
    frame = about = _annotations(lines, origin)
    table = re.sub(r"\A[^\r\n]*[\r\n]+", "", table).rstrip('"').rstrip("\r\n")
    if re.search("[\r\n]", table):
        reading = Reading(header=1, decimal=".", features_in_rows=True)
        values = turn(read_delimited(table, origin, reading), "1")
        frame = join_labels(values, about, "geo_accession")

    def series(key: str) -> list[str]:
        return [cells[0] for name, *cells in lines if name == f"!Series_{key}" and cells]

    accession = "".join(re.findall("GSE[0-9]+", "".join(series("geo_accession")))[:1])
    papers = "".join(f", PMID {number}" for number in series("pubmed_id")[:1])
    files = [address.rsplit("/", 1)[-1] for address in series("supplementary_file")]
    return replace(
        frame, accession=accession, credit=f"NCBI GEO {accession}{papers}", supplements=files
    )


def no_expression(series: Frame, spec: DatasetSpec) -> InputError:
    """What to say of an RNA-seq series, whose matrix has labels but no values."""
    found = ""
    if spec.target:
        codes, levels = code(series.labels(series.find(spec.target.column, "target")))
        tally = [f"{level} ({(codes == at).sum()})" for at, level in enumerate(levels)]
        found = f" with the labels {', '.join(tally)}," if len(levels) <= 10 else ""
    files = f" Its supplementary files: {quoted(series.supplements)}." if series.supplements else ""
    return InputError(
        f"{series.origin} describes {len(series.values):,} samples,{found} but holds no expression "
        f"table, as is usual for RNA-seq. Add `expression: {NCBI_COUNTS}` and `counts: true` for "
        f"NCBI's read counts, or `expression:` with a table that has genes in rows.{files}"
    )


def _series_address(accession: str) -> str:
    base = os.environ.get("FSOPT_GEO_URL", "https://ftp.ncbi.nlm.nih.gov").rstrip("/")
    return f"{base}/geo/series/GSE{accession[3:-3]}nnn/{accession}"


def fetch_series_matrix(accession: str, platform: str | None) -> Path:
    name = f"{accession}{f'-{platform}' if platform else ''}_series_matrix.txt.gz"
    return fetch(
        f"{_series_address(accession)}/matrix/{name}",
        cache_folder() / "geo" / accession / name,
        "Check the accession. A series on several platforms needs `platform: GPL...`, "
        "and a series on one must not have it.",
    )


def fetch_expression(accession: str, name: str) -> Path:
    if name == NCBI_COUNTS:
        name = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
        base = os.environ.get("FSOPT_GEO_URL", "https://www.ncbi.nlm.nih.gov").rstrip("/")
        address = f"{base}/geo/download/?type=rnaseq_counts&acc={accession}&format=file&file={name}"
        hint = "NCBI has not counted every series. Name a supplementary file in `expression:`."
    elif re.fullmatch(r"\w[^/\\:]*", name):
        address = f"{_series_address(accession)}/suppl/{quote(name)}"
        hint = f"`expression:` is a file beside the spec, or a supplementary file of {accession}."
    else:
        raise InputError(f"expression: there is no file {name}.")
    return fetch(address, cache_folder() / "geo" / accession / name, hint)
