"""From a `dataset:` mapping to the table that a task receives."""

import csv
from pathlib import Path

import numpy as np

from fsopt.datasets.builtin import BUILTINS
from fsopt.datasets.frame import Frame, code
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Table
from fsopt.errors import InputError


def load_table(spec: DatasetSpec, task: str, folder: Path) -> Table:
    builtin = BUILTINS.get(spec.builtin or "")
    if builtin:
        frame = builtin.frame()
    else:
        with (folder / str(spec.path)).open(encoding="utf-8-sig") as file:
            names, *rows = csv.reader(file)
        columns = {}
        for name, cells in zip(names, zip(*rows, strict=True), strict=True):
            try:
                columns[name] = np.array(cells, dtype=float)
            except ValueError:
                columns[name] = np.array(cells)
        frame = Frame.of(Path(str(spec.path)).name, columns)
    spec = spec.with_defaults(frame.defaults)
    if spec.target is None:
        raise InputError("Name the column to predict with `target:`.")
    target = frame.find(spec.target.column, "target")
    unused = {target, *(frame.find(name, "drop") for name in spec.drop)}
    y, classes = frame.values[:, target], tuple[str, ...]()
    if task == "classification":
        y, classes = code(frame.labels(target))
        if classes[0] == spec.positive:
            y, classes = 1 - y, classes[::-1]
    frame_of_features = frame.take_columns([j for j in range(len(frame.names)) if j not in unused])
    levels = {}
    for column in frame_of_features.words:
        frame_of_features.values[:, column], levels[column] = code(frame_of_features.labels(column))
    return Table(
        name=spec.title,
        X=np.ascontiguousarray(frame_of_features.values),
        features=tuple(frame_of_features.names),
        levels=levels,
        samples=frame.lines,
        target=frame.names[target],
        y=None if task == "clustering" else y,
        classes=classes,
        simulated=bool(builtin and builtin.simulated),
        source=builtin.source if builtin else frame.origin,
    )
