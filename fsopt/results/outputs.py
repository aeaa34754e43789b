"""Everything that is built from a results folder alone."""

from typing import TYPE_CHECKING

from fsopt.results.files import csv_bytes, read_csv
from fsopt.results.folder import Folder
from fsopt.results.manifest import Manifest, Progress

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, "pd.DataFrame"]


def csv_files(tables: Tables) -> dict[str, bytes]:
    return {f"{name}.csv": csv_bytes(frame) for name, frame in tables.items()}


def stored_tables(folder: Folder, names: list[str]) -> Tables:
    paths = (folder.path / name for name in names if name.endswith(".csv") and "/" not in name)
    return {path.stem: read_csv(path) for path in paths if path.is_file()}


def derived_files(
    manifest: Manifest, tidy: Tables, from_data: Tables, report: bool
) -> dict[str, bytes]:
    files = csv_files(tidy)
    if report:
        from fsopt.results.report import render_report

        files |= render_report(manifest, tidy | from_data)
    return files


def with_progress(manifest: Manifest, folder: Folder) -> Manifest:
    """The manifest, with the jobs of its plan that the store holds counted afresh."""
    wanted = {
        "run": set(manifest.seeds),
        "permutation": range(1, manifest.permutations + 1),
        "final": [0],
    }
    finished = sum(
        seed in seeds
        for series in manifest.series
        for kind, seeds in wanted.items()
        for seed, _ in folder.store.finished(series.key, kind)
    )
    failed = len(folder.store.failures())
    progress = Progress(planned=manifest.jobs.planned, finished=finished, failed=failed)
    return manifest.model_copy(update={"jobs": progress})


def rebuild(folder: Folder) -> Manifest:
    """What `fsopt report` does."""
    from fsopt.results.tidy import tidy_tables

    assert folder.manifest
    manifest = with_progress(folder.manifest, folder)
    tidy, from_data = (
        tidy_tables(manifest, folder.store),
        stored_tables(folder, manifest.data_files),
    )
    folder.publish(manifest, derived_files(manifest, tidy, from_data, report=True), None)
    return manifest
