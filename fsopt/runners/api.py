"""fsopt.run."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from fsopt.results.outputs import Tables
from fsopt.runners.plan import Plan
from fsopt.runners.run import Observer, open_pool, run_plans
from fsopt.runners.spec_file import load_spec
from fsopt.tasks.common.shift import scale_warnings


class _Warner(Observer):
    def warn(self, text: str) -> None:
        warnings.warn(text, UserWarning, stacklevel=2)


def run(
    spec: str | Path | Mapping[str, Any],
    output: str | Path | None = None,
    *,
    n_jobs: int | None = None,
    fresh: bool = False,
    cluster: str | None = None,
) -> Tables:
    """Run an experiment, and return its tables as DataFrames by name: "metrics", "summary", ...

    `spec` is a YAML file, a shipped spec's name, or the same keys as a mapping. With `output`,
    the results folder is written and resumed as by `fsopt run`; without, nothing is kept.
    Bad input raises InputError. Failed jobs are warned of, and listed under "failures".
    """
    plan = Plan(load_spec(spec, [] if output else ["report=false"]))
    workers = n_jobs if n_jobs and n_jobs > 0 else None
    with ExitStack() as stack:
        folder = Path(output or stack.enter_context(TemporaryDirectory(prefix="fsopt-")))
        pool = stack.enter_context(closing(open_pool(workers, cluster, _Warner())))
        stack.enter_context(threadpool_limits(1))  # The same rounding as on the command line.
        (finished,) = run_plans([plan], [folder], pool, _Warner(), fresh)
    if failed := finished.manifest.jobs.failed:
        cause = finished.tables["failures"]["cause"].iloc[0]
        warnings.warn(
            f"{failed:,} jobs failed; the first with {cause}", RuntimeWarning, stacklevel=2
        )
    for text in scale_warnings(finished.tables):
        warnings.warn(text, UserWarning, stacklevel=2)
    return finished.tables
