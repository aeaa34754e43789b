"""One row that is typed into a form."""

from collections.abc import Mapping, Sequence

import numpy as np

from fsopt.datasets.cells.grid import Grid
from fsopt.datasets.cells.places import Places
from fsopt.datasets.cells.values import decimal_evidence, split_cells
from fsopt.datasets.new_rows.genes import on_model_scale
from fsopt.datasets.new_rows.values import feature_values, in_training_style
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.table import Layout


def as_written(value: float, feature: str, layout: Layout) -> str:
    """A feature's value with the training file's unit and decimal mark."""
    unit, normalization = layout.units.get(feature, ""), layout.normalization
    if normalization and normalization.is_cell_by_cell and feature in normalization.normalized:
        value = 2**value
    text = f"{100 * value if unit == '%' else value:.7g}".replace(".", layout.decimal or ".")
    return f"{text}%" if unit == "%" else f"{text} {unit}".strip()


def why_not_typed(layout: Layout) -> str:
    """Why a model cannot take a row that is typed into a form, or "" if it can."""
    if layout.normalization is None or layout.normalization.is_cell_by_cell:
        return ""
    return (
        f"This model's values are {layout.normalization.unit}, which takes all "
        f"{len(layout.normalization.genes):,} measurements of a sample, so they cannot be typed "
        "into a form. Give the whole file to fsopt predict."
    )


def read_typed_row(
    cells: Sequence[str],
    features: Sequence[str],
    levels: Mapping[int, Sequence[str]],
    layout: Layout,
) -> tuple[np.ndarray, dict[int, str]]:
    """One row from a text for each feature, and by position why a text cannot be read."""
    normalization = layout.normalization
    scaled = [bool(normalization and name in normalization.normalized) for name in features]
    if why := why_not_typed(layout):
        return np.full(len(features), np.nan), dict.fromkeys(np.flatnonzero(scaled).tolist(), why)
    unclear: dict[int, str] = {}

    def read(mark: str | None) -> Shaped:
        mark = mark or decimal_evidence(cells)[0]
        for at, text in enumerate(cells):
            if mark is None and "," in text and decimal_evidence([text])[1]:
                unclear[at] = (
                    f"{text!r} reads both ways. Type {text.replace(',', '.')} "
                    f"or {text.replace(',', '')}."
                )
        numbers, words = split_cells(cells, mark or ".")
        worded = {at: words[at : at + 1] for at in range(len(words)) if words[at]}
        places = Places.counting("the form", 1)
        return Shaped(Grid(list(features), numbers[None], worded, places, mark or "."))

    grid = in_training_style(read, layout).grid
    (row,), errors = feature_values(grid, range(len(cells)), features, levels, layout)
    if normalization:
        values, _ = on_model_scale(grid, normalization, row[None, scaled], normalization.features)
        row[scaled] = values[0]
    return row, {at: error.reason for at, error in errors.items()} | unclear
