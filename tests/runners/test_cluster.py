"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import socket

import pandas as pd
import pytest

import fsopt

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    # By default LocalCluster retires for good a worker that is down again 15 s after a death.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running,
    ):
        yield running


def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(
    cluster, study, fsopt_cli, tmp_path, table_bytes
):
    study.write(optimizer=[study.probe(pause=0.02), "hcwoa"], seeds=20)
    fsopt.run(study.path, tmp_path / "local")
    study.take_count()
    workers = {nanny.pid for nanny in cluster.workers.values()}
    run = fsopt_cli.start("run", study.path, "-o", "dask", "--cluster", cluster.scheduler_address)
    study.wait_for_jobs(20, run)
    assert set(study.workers()) <= workers
    # From here on a worker can get neither the data nor the plug-in from a shared disk.
    (tmp_path / "planted.csv").unlink()
    (tmp_path / "probe.py").unlink()
    os.kill(study.workers()[-1], signal.SIGKILL)
    output = run.communicate(timeout=120)
    assert run.returncode == 0, output
    assert table_bytes(tmp_path / "dask") == table_bytes(tmp_path / "local")


def test_a_job_that_kills_dask_workers_is_given_up(cluster, study, fsopt_cli, tmp_path):
    study.write(optimizer=study.probe(share=0.2))
    (tmp_path / "trouble").write_text("raise")
    with pytest.warns(RuntimeWarning):
        doomed = fsopt.run(study.path)["failures"]
    (tmp_path / "trouble").write_text("crash")
    fsopt_cli("run", study.path, "-o", "out", "--cluster", cluster.scheduler_address, status=1)
    failures = pd.read_csv(tmp_path / "out" / "failures.csv")
    assert failures[["seed", "fold"]].values.tolist() == doomed[["seed", "fold"]].values.tolist()


def test_an_address_where_nothing_answers_gets_one_message(study, monkeypatch):
    monkeypatch.setattr("fsopt.runners.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused, pytest.raises(fsopt.InputError, match="No Dask scheduler"):
        unused.bind(("127.0.0.1", 0))
        fsopt.run(study.path, cluster=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
