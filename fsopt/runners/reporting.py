"""Builds the report. With several datasets, workers draw the figures of each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from joblib import delayed

from fsopt.results.manifest import Manifest
from fsopt.results.outputs import Tables
from fsopt.runners.pool import Pool
from fsopt.tasks import load_task

if TYPE_CHECKING:
    from fsopt.results.report.figures.sheet import Drawing


def report_files(manifest: Manifest, tables: Tables, pool: Pool) -> dict[str, bytes]:
    return report_as_tables_come(manifest, pool, partial(_rows_of, tables), lambda: tables)


def report_as_tables_come(
    manifest: Manifest,
    pool: Pool,
    of_dataset: Callable[[str], Tables],
    whole: Callable[[], Tables],
) -> dict[str, bytes]:
    """`whole` is called once the workers have their datasets, so its work runs beside theirs."""
    from fsopt.results.report.files import render_report

    outline = partial(load_task(manifest.task).load_outline, manifest)
    names = [dataset.name for dataset in manifest.drawn_datasets]
    # For one dataset, loading matplotlib in a worker would cost as much as it saves.
    if len(names) < 2 or pool.workers < 2:
        return render_report(outline(whole()))
    calls = [delayed(_draw)(manifest, of_dataset(name), name) for name in names]
    with pool.started(calls) as arriving:
        study = outline(whole())

        def drawings() -> Iterator["Drawing"]:
            yield from study.drawings(datasets=[])
            by_dataset = dict(arriving)
            for name in names:
                yield from by_dataset[name]

        return render_report(study, drawings())


def _rows_of(tables: Tables, dataset: str) -> Tables:
    named = {stem: frame for stem, frame in tables.items() if "dataset" in frame}
    return {stem: frame[frame["dataset"] == dataset] for stem, frame in named.items()}


def _draw(manifest: Manifest, tables: Tables, name: str) -> tuple[str, list["Drawing"]]:
    study = load_task(manifest.task).load_outline(manifest, tables)
    return name, study.drawings([d for d in study.datasets if d.name == name], overall=False)
