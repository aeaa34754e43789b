"""One file as a table."""

from dataclasses import replace
from pathlib import Path

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.places import Places
from fsopt.datasets.formats.content import Content, Matrix, Reading
from fsopt.datasets.formats.files import read_file
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.body import read_cells
from fsopt.datasets.shaping.header import refuse_repeated_names
from fsopt.datasets.shaping.joining import join_labels
from fsopt.datasets.shaping.turning import turn
from fsopt.datasets.spec import DatasetSpec
from fsopt.wording import quoted


def locate(folder: Path, path: str) -> Path:
    file = folder / Path(path).expanduser()
    # A spec written on Windows should run elsewhere too.
    return file if "\\" not in path or file.exists() else folder / path.replace("\\", "/")


def _of_matrix(matrix: Matrix, origin: str) -> Shaped:
    """The samples' annotations, after their values if the file has any."""
    about = Grid.of_labels(matrix.annotations, origin)
    places = Places(origin, about.places.lines + 1, turned=True)
    annotations = Shaped(replace(about, places=places))
    if matrix.table is None:
        return annotations
    reading = Reading(header=1, decimal=".", features_in_rows=True)
    values = turn(read_cells(matrix.table, origin, reading), "1")
    return join_labels(values, annotations, matrix.key)


def _encoding_notes(grid: Grid) -> list[str]:
    if not grid.places.guessed_encoding:
        return []
    # Names only: a cell could hold a patient's, and notes are published.
    names = [name for name in grid.names if not name.isascii()]
    shown = f" with the columns {quoted(names, 3)}" if names else ""
    return [f"Check the letters of {grid.origin}{shown}.{grid.places.encoding_advice}"]


def shape_content(content: Content, origin: str, reading: Reading) -> Shaped:
    if isinstance(content.cells, Matrix):
        shaped = _of_matrix(content.cells, origin)
    else:
        shaped = read_cells(content.cells, origin, reading)
    if not reading.features_in_rows or shaped.grid.places.turned:
        refuse_repeated_names(shaped.grid)
    grid = shaped.grid.guessing(content.guessed_encoding)
    notes = (*_encoding_notes(grid), *content.notes, *shaped.notes)
    return replace(shaped, grid=grid, declared=content.declared, notes=notes)


def read_as_written(path: Path, reading: Reading) -> Shaped:
    return shape_content(read_file(path, reading), path.name, reading)


def read_samples(path: Path, spec: DatasetSpec, wanted: str | None = None) -> Shaped:
    """One file, with its samples in rows."""
    reading = Reading(
        spec.sheet, spec.header, spec.decimal, spec.encoding, spec.features_in_rows, wanted
    )
    shaped = read_as_written(path, reading)
    if spec.features_in_rows and not shaped.grid.places.turned:
        turned = turn(shaped, spec.feature_names, spec.drop)
        return turned.with_grid(turned.grid.guessing(shaped.guessed_encoding))
    return shaped
