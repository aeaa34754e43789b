"""The same pool of jobs on a Dask cluster. Workers need fsopt, but no shared file system."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

from joblib import parallel_config
from threadpoolctl import threadpool_limits

from fsopt.errors import InputError, import_extra
from fsopt.runners.jobs import Source, code_fingerprint, run_batch
from fsopt.runners.pool import Pool

_CONNECT_SECONDS = 10
_IN_FLIGHT = 128
"""At least this many workers are kept busy, since a cluster often grows while a run goes on."""


class ClusterPool(Pool):
    def __init__(self, address: str, tell: Callable[[str], None]) -> None:
        distributed = import_extra("distributed", "cluster")
        # It logs a traceback for each fault that is reported here in a sentence.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', and "
                "give the address that it prints, such as tcp://127.0.0.1:8786."
            ) from error
        self._tell = tell
        self.crashes = (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError)
        self.task = partial(_run_checked, code_fingerprint())
        self.workers = _IN_FLIGHT

    def backend(self, sources: Sequence[Source]) -> AbstractContextManager[Any]:
        if self._client.status != "running":
            raise ConnectionError("the Dask scheduler has gone")
        if not self._client.nthreads():
            self._tell("Waiting for a Dask worker to join.")
            self._client.wait_for_workers(1)
        # Scattering sends each table to each worker once.
        return parallel_config(_backend_class()(client=self._client, scatter=list(sources)))

    def close(self) -> None:
        self._client.close()


def _backend_class() -> Any:
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            return _IN_FLIGHT  # At 1, joblib would run the jobs in this process instead.

        def submit(self, func: Any, callback: Any = None) -> Any:
            # joblib never hears of a task that Dask gave up on, and would wait for ever.
            future = super().submit(func, callback)
            future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
            return future

    return Backend


_own_code = cache(code_fingerprint)


def _run_checked(expected_code: str, *batch: Any) -> Any:
    if _own_code() != expected_code:
        raise InputError("A Dask worker has another version of fsopt. Install this one there.")
    with threadpool_limits(1):
        return run_batch(*batch)
