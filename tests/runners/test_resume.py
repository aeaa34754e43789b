"""A second run does only what is missing, reuses nothing stale, and destroys nothing."""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import fsopt
from fsopt.runners import plan

RELEASED = Path(__file__).parent / "released_folders"


def test_only_new_jobs_run(study, planted_csv, tmp_path, table_bytes):
    out = tmp_path / "out"
    other = planted_csv(seed=1, name="other.csv")
    grown = {"seeds": 3, "classifier": ["kelm", "knn"]}
    for keys, jobs in [
        ({}, 7),
        ({}, 0),
        ({"seeds": 3}, 3),
        (grown, 10),
        (grown | {"dataset": [other, study.dataset]}, 20),
    ]:
        fsopt.run(study.write(**keys), out)
        assert study.take_count() == jobs
    assert not (out / "earlier").exists()
    fsopt.run(study.path, tmp_path / "at_once")
    assert table_bytes(out) == table_bytes(tmp_path / "at_once")


@pytest.mark.parametrize("change", ["data", "parameter", "folds", "plug-in code", "own code"])
def test_a_change_reruns_and_keeps_the_earlier_results(
    change, study, planted_csv, tmp_path, table_bytes, monkeypatch
):
    out = tmp_path / "out"
    fsopt.run(study.path, out)
    before, _ = table_bytes(out), study.take_count()
    if change == "data":
        planted_csv(seed=5)
    elif change == "parameter":
        study.write(classifier={"name": "kelm", "C": 3})
    elif change == "folds":
        study.write(folds=4)
    elif change == "plug-in code":
        (tmp_path / "probe.py").write_text((tmp_path / "probe.py").read_text() + "\nEDITED = 1\n")
    else:
        monkeypatch.setattr(plan, "_own_code", lambda: "edited")
    fsopt.run(study.path, out)
    assert study.take_count() == (9 if change == "folds" else 7)
    assert table_bytes(out / "earlier" / "1") == before


def test_going_back_to_an_earlier_spec_runs_nothing(study, tmp_path, table_bytes):
    out = tmp_path / "out"
    fsopt.run(study.path, out)
    before = table_bytes(out)
    fsopt.run(study.write(classifier="knn", seeds=[2, 9]), out)
    study.take_count()
    fsopt.run(study.write(), out)
    assert (study.take_count(), table_bytes(out)) == (0, before)


def test_a_deleted_or_edited_table_is_rebuilt(study, tmp_path, table_bytes):
    out = tmp_path / "out"
    fsopt.run(study.path, out)
    before, _ = table_bytes(out), study.take_count()
    for damage in Path.unlink, lambda path: path.write_text("x"):
        damage(out / "summary.csv")
        fsopt.run(study.path, out)
        assert (study.take_count(), table_bytes(out)) == (0, before)


def test_a_run_killed_after_its_last_job_still_gets_its_models(
    study, tmp_path, fsopt_cli, monkeypatch
):
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr("fsopt.runners.run._publish", lambda *_: sys.exit())
        fsopt.run(study.path, tmp_path / "out")
    assert "7 of 7 jobs" in fsopt_cli("report", "out").stdout
    assert "final_models" in fsopt.run(study.path, tmp_path / "out")


def test_users_files_survive_a_run_and_fresh(study, tmp_path):
    out = tmp_path / "out"
    (out / "models").mkdir(parents=True)
    for name in "notes.txt", "models/mine.npz", "summary.csv":
        (out / name).write_text("mine")
    fsopt.run(study.path, out)
    fsopt.run(study.write(classifier="knn"), out)
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["files"] += ["../planted.csv", str(study.path)]
    (out / "manifest.json").write_text(json.dumps(manifest))
    study.take_count()
    fsopt.run(study.path, out, fresh=True)
    assert study.take_count() == 7
    assert not (out / "earlier").exists()
    for name in "notes.txt", "models/mine.npz", "summary.yours-1.csv":
        assert (out / name).read_text() == "mine"
    assert study.path.exists()
    assert (tmp_path / "planted.csv").exists()


def test_a_newer_format_is_refused_untouched(study, tmp_path, fsopt_cli):
    out = tmp_path / "out"
    out.mkdir()
    (out / "manifest.json").write_text('{"format_version": 99}')
    for command in (
        ("run", study.path, "-o", out, "--fresh"),
        ("report", out),
        ("predict", out, "x.csv"),
    ):
        assert "format version 99, from a newer fsopt" in fsopt_cli(*command, status=2).stderr
    assert [file.name for file in out.iterdir()] == ["manifest.json"]


@pytest.mark.parametrize(
    "released", sorted(RELEASED.glob("*/*/")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_a_released_folder_opens_whole(released, tmp_path, fsopt_cli):
    """These folders were written by releases. Add to them for a new format; never change them."""
    out = shutil.copytree(released, tmp_path / "out")
    fsopt_cli("report", out)
    assert (out / "report.html").stat().st_size > 10_000
    for table in released.glob("*.csv"):
        then = pd.read_csv(table)
        pd.testing.assert_frame_equal(pd.read_csv(out / table.name)[then.columns], then)
    if (expected := released.with_suffix(".predicted.csv")).exists():
        done = fsopt_cli("predict", out, released.parent / "rows.csv", "-o", "new.csv")
        assert "Warning" not in done.stderr
        then = pd.read_csv(expected)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "new.csv")[then.columns], then)
