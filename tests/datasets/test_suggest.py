import re

import numpy as np
import pytest

from fsopt.cli.init import init
from fsopt.datasets.load import load_table
from fsopt.datasets.suggest import suggest
from fsopt.errors import InputError
from fsopt.runners.spec_file import load_spec

ROW = np.arange(40)


def test_the_suggestion_loads_as_written(write, columns, load, assert_same):
    path = write(
        columns(
            y=["tumour"] * 24 + ["Control"] * 16,
            name=[f"R{row // 4}_{row % 4}" for row in ROW],
            crp=["<0.5", "haemolysed", *np.sin(ROW[2:])],
            stage=[1, "2a", "2b", 3] * 10,
        )
    )
    found = suggest(path, "y", None, None, None)
    assert (found.holds, found.dataset["positive"]) == ("classes", "tumour")
    assert found.dataset["replace"] == {"<0.5": 0.5}
    assert (found.dataset["missing"], found.dataset["categories"]) == (["haemolysed"], ["stage"])
    assert found.table.groups.tolist() == (ROW // 4).tolist()
    assert found.comments.keys() == found.dataset.keys() - {"path"}
    assert_same(load(**found.dataset), found.table)


def test_a_continuous_target_means_regression_unless_the_user_said_otherwise(write, columns):
    path = write(columns(y=ROW / 7))
    assert suggest(path, "y").holds == "numbers"
    with pytest.raises(InputError, match="continuous"):
        suggest(path, "y", "classes")


def test_a_target_that_names_a_row(write):
    found = suggest(write("gene,s1,s2\ny,no,yes\ng1,1.5,2\ng2,3,4\n"), "y")
    assert found.dataset["features_in_rows"]
    assert found.table.X.tolist() == [[1.5, 3], [2, 4]]


def test_a_giveaway_is_pointed_out_and_left_to_the_user(write, columns):
    found = suggest(write(columns(days=ROW / 3)), "y")
    assert (found.dataset["drop"], found.table.features) == ([], ("noise", "days"))
    assert "'days'" in found.comments["drop"]


def written(path, target, **options):
    output = path.parent / "specs" / "spec.yaml"
    init(path, target, output, **options)
    return load_spec(output).spec, output.read_text("utf-8")


def test_a_matrix_with_its_labels_and_further_keys(write, tmp_path):
    def matrix(samples):
        genes = [[gene, *np.sin(gene * np.array(samples))] for gene in range(1, 50)]
        return [["GeneID", *samples], *genes]

    data, test = write(matrix(range(1, 9))), write(matrix(range(9, 13)), "second.csv")
    labels = write([["patient", "y"], *([at, at % 2] for at in range(1, 13))], "labels.csv")
    with pytest.raises(InputError, match="--labels FILE"):
        written(data, "y")
    with pytest.raises(InputError, match="--set seds=2"):
        written(data, "y", labels=labels, overrides=["seds=2"])
    spec, text = written(data, "y", labels=labels, overrides=[f"dataset.test={test}", "seeds=2"])
    table = load_table(spec.dataset[0], "classes", tmp_path / "specs")
    assert (table.X.shape, table.external.sum(), len(spec.seeds)) == ((12, 49), 4, 2)
    assert 'labels: "../labels.csv"' in text


def test_the_keys_that_are_shown_as_comments_are_valid(write, columns, tmp_path):
    text = written(write(columns(patient_id=ROW // 2)), "y")[1]
    shown = {"baseline", "threshold", "subgroups", "test", "per_subject", "classifier"}
    assert set(re.findall(r"(?m)^ *# (\w+):", text)) == shown
    assert load_spec(write(re.sub(r"(?m)^( *)# ", r"\1", text), "all.yaml")).spec.baseline


@pytest.mark.parametrize("target", ["OS_STATUS", "OS_MONTHS"])
def test_an_event_beside_a_time_means_survival(target, write, columns):
    status = np.where(ROW % 3, "0:LIVING", "1:DECEASED")
    path = write(columns(DFS_MONTHS=ROW % 11 / 3, OS_MONTHS=ROW % 13 / 2, OS_STATUS=status))
    found = suggest(path, target)
    assert (found.holds, found.table.events.sum()) == ("events", 14)
    assert (found.dataset["target"], found.dataset["time"]) == ("OS_STATUS", "OS_MONTHS")
    assert "time" not in suggest(path, "OS_STATUS", "classes").dataset
    assert suggest(path, "y").holds == "classes"


def test_many_numbered_classes_are_classes_on_request(write, columns):
    path = write(columns(rows=62, y=[*np.arange(60) // 5 + 1, 16, 16]))
    assert len(suggest(path, "y", "classes").table.classes) == 13
    unasked = suggest(path, "y")
    assert (unasked.holds, "--task classification" in unasked.guesses[0]) == ("numbers", True)


def test_a_legacy_encoding_is_written_down_and_used_for_new_rows(write, read, load):
    assert "encoding: cp1252" in written(write("größe,y\n1.5,0\n2.5,1\n".encode("cp1252")), "y")[1]
    russian = "рост,y\n1.5,0\n2.5,1\n".encode("cp1251")
    assert read(load(russian, encoding="cp1251"), russian).X.tolist() == [[1.5], [2.5]]
