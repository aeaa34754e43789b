"""OpenML's datasets, fetched by scikit-learn."""

import warnings
from typing import Any

import numpy as np

from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.formats.columns import Columns, of_series
from fsopt.datasets.formats.content import Coded, Content
from fsopt.datasets.formats.download import cache_folder
from fsopt.errors import InputError
from fsopt.wording import quoted


def _fetch(name: str, **options: Any) -> Any:
    from sklearn.datasets import fetch_openml

    which: dict[str, Any] = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        # The version that was taken is reported below.
        with warnings.catch_warnings(action="ignore"):
            return fetch_openml(**which, **options, as_frame="auto", data_home=str(cache_folder()))
    except (OSError, ValueError) as error:
        raise InputError(
            f"openml: {name!r} could not be fetched ({error}). Check the name and the "
            "connection, or download its ARFF file from openml.org and give that as `path:`."
        ) from error


def _of_sparse(bunch: Any, origin: str) -> Columns:
    """A nominal attribute comes as the positions of its levels."""
    check_size(origin, *bunch.data.shape)
    table = Columns()
    for name, column in zip(bunch.feature_names, bunch.data.toarray(order="F").T, strict=True):
        if name in bunch.categories:
            column = Coded(np.nan_to_num(column, nan=-1).astype(int), bunch.categories[name])
        table.add(name, column)
    return table


def read_openml(name: str) -> tuple[Content, str]:
    """The dataset, and what to call it."""
    # As a target, a sparse column's zeros would be left unset by scikit-learn.
    bunch = _fetch(name, target_column=None)
    about = bunch.details
    origin = f"OpenML dataset {about['id']} ({about['name']}, version {about['version']})"
    if bunch.frame is None:
        table = _of_sparse(bunch, origin)
    else:
        check_size(origin, *bunch.frame.shape)
        table = Columns()
        for column, series in bunch.frame.items():
            table.add(column, of_series(series))
    listed = (about.get("default_target_attribute") or "").split(",")
    targets = [target for target in map(str.strip, listed) if target in table.names]
    notes = []
    if len(targets) > 1:
        table.annotations = targets
        notes.append(f"OpenML lists several targets, and none is a feature: {quoted(targets)}.")
    return table.content(*notes, defaults={"target": targets[0]} if targets else {}), origin
