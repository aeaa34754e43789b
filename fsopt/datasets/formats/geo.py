"""Fetching the files of a series from NCBI's Gene Expression Omnibus."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from fsopt.datasets.formats.download import cache_folder, fetch
from fsopt.datasets.spec import NCBI_COUNTS
from fsopt.errors import InputError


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
