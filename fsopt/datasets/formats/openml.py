"""OpenML's datasets, fetched by scikit-learn."""

import warnings
from typing import Any

import numpy as np

from fsopt.datasets.cells.declared import Declared
from fsopt.datasets.cells.limits import check_size
from fsopt.datasets.formats.content import Content, Typed
from fsopt.datasets.formats.download import cache_folder
from fsopt.errors import InputError
from fsopt.wording import quoted


def read_openml(name: str) -> tuple[Content, str]:
    """The dataset, and what to call it."""
    from sklearn.datasets import fetch_openml

    which: dict[str, Any] = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        # The version that was taken is reported below.
        with warnings.catch_warnings(action="ignore"):
            bunch = fetch_openml(**which, as_frame=True, data_home=str(cache_folder()))
    except (OSError, ValueError) as error:
        raise InputError(
            f"openml: {name!r} could not be fetched ({error}). Check the name and the "
            "connection, or download its ARFF file from openml.org and give that as `path:`."
        ) from error
    about, table = bunch.details, bunch.frame
    origin = f"OpenML dataset {about['id']} ({about['name']}, version {about['version']})"
    check_size(origin, *table.shape)
    columns = [
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind in "fiu"
        else column.astype(object).where(column.notna(), None).tolist()
        for _, column in table.items()
    ]
    targets = bunch.target_names
    declared = Declared(
        defaults={"target": targets[0]} if targets else {},
        categorical=frozenset(table.select_dtypes("category").columns),
    )
    if len(targets) < 2:
        return Content(Typed(list(table.columns), columns), declared), origin
    note = f"OpenML lists several targets, and none is a feature: {quoted(targets)}."
    return Content(Typed(list(table.columns), columns, targets), declared, (note,)), origin
