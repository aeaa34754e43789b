import dataclasses

import numpy as np
import pytest

from fsopt.datasets.load import load_table
from fsopt.datasets.new_rows import read_new_rows
from fsopt.datasets.spec import DatasetSpec
from fsopt.datasets.table import Layout
from fsopt.tasks import load_task


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or rows under a name."""

    def write(content, name="data.csv"):
        if not isinstance(content, str | bytes):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(tmp_path, write):
    """Load `content` with the target `y`, or with no content, whatever the keys name."""

    def load(content=None, task="classification", **keys):
        if content is not None:
            keys = {"path": write(content).name, "target": "y"} | keys
        return load_table(
            DatasetSpec.model_validate(keys), load_task(task).load_spec().target_holds, tmp_path
        )

    return load


@pytest.fixture
def assert_same():
    def assert_same(first, second):
        for field in dataclasses.fields(first):
            if field.name not in ("name", "source", "notes", "layout"):
                np.testing.assert_equal(getattr(first, field.name), getattr(second, field.name))
        assert first.layout.model_copy(update={"decimal": second.layout.decimal}) == second.layout

    return assert_same


@pytest.fixture
def columns():
    """Rows of a table with a noise feature, a 0/1 target sorted by class, and `extra` columns."""

    def columns(rows=40, **extra):
        noise = np.random.default_rng(0).normal(size=rows).round(4)
        table = {"noise": noise, "y": np.arange(rows) * 2 // rows} | extra
        return [list(table), *zip(*table.values(), strict=True)]

    return columns


@pytest.fixture
def read(write):
    def read(table, content, features=None):
        layout = Layout.model_validate_json(table.layout.model_dump_json())
        path, counts = write(content, "new.csv"), table.counts is not None
        return read_new_rows(path, features or table.features, table.levels, counts, layout)

    return read
