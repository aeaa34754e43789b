"""What `cluster` needs of Dask, apart so that it is imported only when the extra is there."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from distributed import WorkerPlugin, get_worker
from joblib._dask import DaskDistributedBackend
from threadpoolctl import threadpool_limits

from fsopt.errors import InputError
from fsopt.runners.jobs import Source, code_fingerprint, run_batch

IN_FLIGHT = 128
"""At least this many workers are kept busy, since a cluster often grows while a run goes on."""


class Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        return IN_FLIGHT  # At 1, joblib would run the jobs in this process instead.

    def submit(self, func: Any, callback: Any = None) -> Any:
        # joblib never hears of a task that Dask gave up on, and would wait for ever.
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future


class Sources(WorkerPlugin):
    """The scheduler hands this to each worker once, also to one that joins or restarts.

    Scattered data would die with the workers that hold it, and strand the tasks that need it.
    """

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources


_own_code = cache(code_fingerprint)


def run_checked(expected_code: str, plugin: str, number: int, source: int, *rest: Any) -> Any:
    if _own_code() != expected_code:
        raise InputError("A Dask worker has another version of fsopt. Install this one there.")
    held = get_worker().plugins[plugin]
    assert isinstance(held, Sources)
    with threadpool_limits(1):
        return run_batch(number, held.sources[source], *rest)
