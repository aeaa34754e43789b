"""Runs experiments: the missing jobs, then the tables."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from fsopt.errors import InputError
from fsopt.results.folder import Folder, file_name
from fsopt.results.manifest import Manifest
from fsopt.results.outputs import Tables, csv_files, derived_files, stored_tables, with_progress
from fsopt.runners.plan import Plan
from fsopt.runners.pool import Dispatcher, Pool


class Observer:
    """Hears how a run is going. This one says nothing."""

    def started(self, plan: Plan, missing: int) -> None:
        pass

    def advanced(self, jobs: int, failed: int) -> None:
        pass

    def stopped(self) -> None:
        pass

    def note(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class Finished:
    path: Path
    manifest: Manifest
    tables: Tables


def open_pool(workers: int | None, cluster: str | None, observer: Observer) -> Pool:
    if cluster is None:
        return Pool(workers)
    from fsopt.runners.cluster import ClusterPool

    return ClusterPool(cluster, observer.note)


def output_folders(plans: Sequence[Plan], output: Path | None) -> list[Path]:
    """`results/<name>`, or `output`; with several specs, `output/<name>`."""
    if output and len(plans) == 1:
        return [output]
    folders: dict[str, Plan] = {}
    for plan in plans:
        name = file_name(plan.spec.name)
        other = folders.setdefault(name.casefold(), plan)
        if other is not plan:
            raise InputError(
                f"{other.origin} and {plan.origin} would share the folder {name}. Give each its "
                "own name."
            )
    return [(output or Path("results")) / file_name(plan.spec.name) for plan in plans]


def run_plans(
    plans: Sequence[Plan],
    paths: Sequence[Path],
    pool: Pool,
    observer: Observer,
    fresh: bool = False,
) -> Iterator[Finished]:
    """Every folder is locked, or refused, before the first job starts."""
    with ExitStack() as stack:
        folders = [stack.enter_context(closing(_open(path))) for path in paths]
        for plan, folder in zip(plans, folders, strict=True):
            if fresh:
                folder.clear()
            yield _run(plan, folder, pool, observer)
            folder.close()


def _open(path: Path) -> Folder:
    try:
        return Folder(path)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{path} cannot hold the results ({error.strerror}). Choose another folder with -o."
        ) from None


def _run(plan: Plan, folder: Folder, pool: Pool, observer: Observer) -> Finished:
    missing, units = plan.missing(folder.store)
    if not missing and folder.manifest and folder.holds(plan.manifest):
        observer.note(f"{plan.spec.name}: every job is already done.")
        names = folder.manifest.files + folder.manifest.data_files
        return Finished(folder.path, folder.manifest, stored_tables(folder, names))

    if aside := folder.begin(plan.manifest):
        observer.note(
            f"The spec, data or code has changed, so the earlier tables moved to {aside}."
        )
    folder.store.forget_failures()
    observer.started(plan, missing)
    sources = [dataset.source for dataset in plan.datasets]
    dispatcher = Dispatcher(pool, sources, [dataset.methods for dataset in plan.datasets])
    try:
        with closing(dispatcher.run(units)) as arriving:
            for batch in arriving if missing else ():
                folder.store.save((plan.place(job), outcome) for job, outcome in batch)
                observer.advanced(len(batch), sum(isinstance(outcome, str) for _, outcome in batch))
    finally:
        observer.stopped()
    return _publish(plan, folder, observer)


def _publish(plan: Plan, folder: Folder, observer: Observer) -> Finished:
    # Imported late, so that pandas does not hold up the first job.
    from fsopt.results.tidy import tidy_tables
    from fsopt.runners.data_outputs import data_outputs

    manifest = with_progress(plan.manifest, folder).model_copy(update={"complete": True})
    tidy = tidy_tables(manifest, folder.store)
    from_data, models = data_outputs(plan, folder.store, tidy["summary"])
    files = derived_files(manifest, tidy, from_data, plan.spec.report)
    for path in folder.publish(manifest, files, csv_files(from_data) | models):
        observer.note(f"A file that fsopt did not write was in the way. It is now {path}.")
    assert folder.manifest
    return Finished(folder.path, folder.manifest, tidy | from_data)
