"""Formats that are recognised but not read, so that the message can say how to export them."""

import re

from fsopt.errors import InputError

_AS_CSV = "Export the table from it as CSV."
_UNPACK = "Unpack it, and give the table inside."
# Each is a pattern for the file's start, what the file is, and what to do.
_UNREAD: tuple[tuple[bytes | str, str, str], ...] = (
    (rb"ARROW1\x00|FEA1.{0,99}\x00", "a Feather or Arrow file", "Save it as Parquet."),
    (rb"\x80[\x02-\x05]", "a Python pickle", "Load it in Python, and use to_csv or to_parquet."),
    (rb"\x93NUMPY", "a NumPy array", 'Save it with numpy.savetxt("table.csv", x, delimiter=",").'),
    (rb"SQLite format 3\x00", "an SQLite database", _AS_CSV),
    (rb".{4}Standard (Jet|ACE) DB", "an Access database", _AS_CSV),
    (rb"%PDF-", "a PDF document", "Ask for the table as CSV or Excel."),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\x00 ]|\x28\xb5\x2f\xfd", "an archive", _UNPACK),
    (rb"\*\*COMPRESSED\*\*", "a SAS CPORT file", "Restore it with PROC CIMPORT, as a .sas7bdat."),
    (rb"\x00{12}\xc2\xea\x81\x63", "a SAS catalogue", "Give the .sas7bdat file beside it."),
    (rb".{8}ENCRYPTEDS", "an encrypted SPSS file", "Save it again without a password."),
    (rb"# Created by Octave", "Octave's text format", "Save it again with the flag '-v7'."),
    (rb"FCS[23]\.[0-9] {4}", "a flow cytometry file", "Export one row for each sample as CSV."),
    (
        rb"\[CEL\]|\x40\x00\x00\x00\x04\x00\x00\x00|\x3b\x01\x00\x00\x00\x01|IDAT.\x00",
        "one raw microarray",
        "Summarise the arrays into one table, as with R's oligo or minfi, and save that as CSV.",
    ),
    (
        "%%MatrixMarket",
        "a Matrix Market file, which has no names",
        "Read its folder with scanpy.read_10x_mtx, add the target to obs, and save it as .h5ad.",
    ),
    ("##fileformat=VCF", "a VCF file", "Export its genotypes with plink --recode A."),
    (
        r"\^(DATABASE|SERIES|DATASET|SAMPLE) = ",
        "a GEO SOFT file",
        "Give the series' accession as `geo:`, or its series matrix as `path:`.",
    ),
    (r"<\?xml.{0,500}<GraphPadPrismFile", "a Prism project", _AS_CSV),
    (
        r"(?i:\s*(<!doctype|<html|<table))",
        "a web page",
        "Download the file itself, or save as CSV.",
    ),
    (r'\s*(<\?xml|\[?\s*\{\s*")', "XML or JSON", "Save the table as CSV or Excel."),
)


def refuse_unread(data: bytes | str, origin: str) -> None:
    """Among the binary formats for bytes, and among the others for text."""
    for start, name, advice in _UNREAD:
        if type(start) is type(data) and re.match(start, data, re.DOTALL):  # type: ignore[arg-type]
            raise InputError(f"{origin} is {name}, and fsopt does not read that. {advice}")
