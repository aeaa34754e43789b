import subprocess
import sys

import pytest
from pydantic import ValidationError

from fsopt.datasets.spec import DatasetSpec


def test_a_bare_string_is_a_builtin_or_a_path():
    assert DatasetSpec.model_validate("wine").builtin == "wine"
    assert DatasetSpec.model_validate("lab/mice.csv.gz").title == "mice"


def test_yaml_scalars_mean_what_the_user_meant():
    given = {"path": "a.csv", "target": 2024, "positive": True, "drop": "id", "header": "no"}
    spec = DatasetSpec.model_validate(given | {"classes": {0: 0, "ill": [1, 2.0]}})
    assert (spec.target.column, spec.positive, spec.drop) == ("2024", "true", ("id",))
    assert spec.header is False
    assert spec.classes == {"0": ("0",), "ill": ("1", "2")}
    assert DatasetSpec.model_validate(spec.model_dump(mode="json")) == spec


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("ph_mouse", "Did you mean 'ph_mice'"),
        ({}, "exactly one of"),
        ({"path": "a.csv", "builtin": "wine"}, "path and builtin"),
        ({"path": "a.csv", "taget": "y"}, "Did you mean 'target'"),
        ({"path": "a.csv", "header": 0}, "rows count from 1"),
        ({"path": "a.csv", "encoding": "klingon"}, "not an encoding"),
        ({"path": "a.csv", "groups": {"column": "id", "pattern": "("}}, "regular expression"),
        ({"geo": "../GSE1"}, "not an accession"),
        ({"sources": [{"path": "a.csv", "counts": True}]}, "counts belongs beside sources"),
    ],
)
def test_bad_mappings(given, message):
    with pytest.raises(ValidationError, match=message):
        DatasetSpec.model_validate(given)


def test_the_main_job_and_a_small_file_import_nothing_heavy(write):
    script = """
import sys, pathlib
from fsopt.datasets.spec import DatasetSpec
assert "numpy" not in sys.modules
from fsopt.datasets.load import load_table
for given in "ph_mice", {"path": sys.argv[1], "target": "y"}:
    load_table(DatasetSpec.model_validate(given), "classes", pathlib.Path())
assert not {"pandas", "sklearn", "scipy", "pyarrow"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, write("a,y\n1,0\n2,1\n")], check=True)


def test_a_key_whose_entries_are_commented_out_is_empty():
    empty = dict.fromkeys(["drop", "missing", "replace", "classes", "normalize"])
    assert DatasetSpec.model_validate({"path": "a.csv"} | empty) == DatasetSpec(path="a.csv")
