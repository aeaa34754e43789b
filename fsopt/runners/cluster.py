"""The same pool of jobs on a Dask cluster. Workers need fsopt, but no shared file system."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from joblib import parallel_config

from fsopt.errors import InputError, import_extra
from fsopt.runners.jobs import Source, code_fingerprint
from fsopt.runners.pool import Pool

_CONNECT_SECONDS = 10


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
        from fsopt.runners.dask_parts import IN_FLIGHT, run_checked

        self._plugin = f"fsopt-{self._client.id}"
        self._sent: Sequence[Source] | None = None
        self.task = partial(run_checked, code_fingerprint(), self._plugin)
        self.workers = IN_FLIGHT

    def backend(self, sources: Sequence[Source]) -> AbstractContextManager[Any]:
        from fsopt.runners.dask_parts import Backend, Sources

        if self._client.status != "running":
            raise ConnectionError("the Dask scheduler has gone")
        if sources is not self._sent:
            if not self._client.nthreads():
                self._tell("Waiting for a Dask worker to join.")
                self._client.wait_for_workers(1)
            self._client.register_plugin(Sources(sources), name=self._plugin)
            self._sent = sources
        return parallel_config(Backend(client=self._client))

    def argument(self, sources: Sequence[Source], index: int) -> Any:
        return index

    def close(self) -> None:
        if self._sent is not None and self._client.status == "running":
            with suppress(OSError, ValueError):  # A worker may be dying or starting just now.
                self._client.unregister_worker_plugin(self._plugin)
        self._client.close()
