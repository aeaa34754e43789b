import json
import time

import pytest

PLUGIN = '''
import os, pathlib, time
import fsopt

class Probe(fsopt.Optimizer):
    """Random search that logs each job, and misbehaves while a file called `trouble` says how."""

    folder: str
    pause: float = 0.0
    share: float = 1.0

    def search(self, problem, population, rng):
        folder = pathlib.Path(self.folder)
        with open(folder / "jobs.log", "a") as log:
            log.write(f"{os.getpid()}\\n")
        time.sleep(self.pause)
        if rng.random() < self.share and (folder / "trouble").exists():
            if (folder / "trouble").read_text() == "crash":
                os._exit(9)
            raise ValueError("planted fault")
        while True:
            problem.start(population)
'''


class Study:
    """A spec whose optimizer counts how often it really runs."""

    def __init__(self, folder, dataset):
        self.folder, self.path, self.dataset = folder, folder / "study.yaml", dataset
        (folder / "probe.py").write_text(PLUGIN)
        (folder / "jobs.log").touch()
        self.write()

    def probe(self, **parameters):
        return {"name": "probe.py:Probe", "folder": str(self.folder), **parameters}

    def write(self, **keys):
        spec = {"dataset": self.dataset, "optimizer": self.probe(), "folds": 3, "seeds": 2}
        self.path.write_text(
            json.dumps(spec | {"search": {"evaluations": 40}, "report": False} | keys)
        )
        return self.path

    def workers(self):
        """The process of each job started so far."""
        return [int(pid) for pid in (self.folder / "jobs.log").read_text().split()]

    def take_count(self):
        count = len(self.workers())
        (self.folder / "jobs.log").write_text("")
        return count

    def wait_for_jobs(self, count, process):
        deadline = time.monotonic() + 120
        while len(self.workers()) < count:
            assert process.poll() is None, process.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.005)


@pytest.fixture
def study(tmp_path, planted_csv):
    return Study(tmp_path, planted_csv())
