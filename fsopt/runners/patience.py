"""Runs calls on workers for a limited time, which compiling does not use up.

numba keeps what it compiles, so a run will not spend that time again. joblib's own timeout cannot
be paused, which is why this goes to its executor directly.
"""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import get_context

from fsopt.runners.jobs import start_worker
from fsopt.runners.pool import replace_workers_quietly

T = TypeVar("T")
PATIENCE_SECONDS = 12
_TICK_SECONDS = 0.05


def finished_in_time(
    function: Callable[..., T], calls: Iterable[tuple[Any, ...]], workers: int
) -> Generator[T, None, None]:
    """Results, as they arrive. Raises TimeoutError if all the patience goes on one of them."""
    replace_workers_quietly()
    compiling = get_context("loky").Semaphore(0)
    executor = ProcessPoolExecutor(workers, initializer=_start, initargs=(os.getpid(), compiling))
    try:
        futures = (executor.submit(function, *arguments) for arguments in calls)
        yield from _arrivals(futures, workers, compiling)
    finally:
        executor.shutdown(kill_workers=True)


def _arrivals(futures: Iterator[Future[T]], workers: int, compiling: Any) -> Iterator[T]:
    """One call is out for each worker, as loky cannot shut down with a backlog."""
    spent = last_arrival = 0.0
    pending: set[Future[T]] = set()
    while last_arrival < PATIENCE_SECONDS:
        pending.update(islice(futures, workers - len(pending)))
        if not pending:
            return
        start = time.monotonic()
        done, pending = wait(pending, _TICK_SECONDS, FIRST_COMPLETED)
        if compiling.acquire(False):
            compiling.release()
        else:
            spent += time.monotonic() - start
        if done:
            last_arrival = spent
            yield from (future.result() for future in done)
        elif spent - last_arrival > PATIENCE_SECONDS:
            raise TimeoutError


def _start(parent: int, compiling: Any) -> None:
    from numba.core.event import register

    start_worker(parent)
    register("numba:compile", _counter(compiling))


def _counter(compiling: Any) -> Any:
    """A listener that keeps the semaphore at the number of compilations under way."""
    from numba.core.event import Listener

    class Counter(Listener):
        def on_start(self, event: Any) -> None:
            compiling.release()

        def on_end(self, event: Any) -> None:
            compiling.acquire()

    return Counter()
