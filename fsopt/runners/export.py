"""Makes a folder that can be shared from a results folder, which holds subjects' rows."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from threadpoolctl import threadpool_limits

from fsopt.algorithms.sharing.steps import NotShareable
from fsopt.errors import InputError
from fsopt.results.export_folder import check_destination, write_export
from fsopt.results.folder import Folder, read_manifest
from fsopt.results.manifest import Manifest
from fsopt.results.model_file import MODELS, model_bytes, opened
from fsopt.results.outputs import Tables, all_tables, csv_files
from fsopt.results.store import STORE_FILE
from fsopt.runners.stored import open_model
from fsopt.tasks import load_task
from fsopt.tasks.common.sharing.card import CARD_FILE, agreement_text, model_card
from fsopt.tasks.common.sharing.clusters import cleared_clusters
from fsopt.tasks.common.sharing.models import SharedModel, shared_model
from fsopt.tasks.common.sharing.report import shared_report
from fsopt.tasks.common.sharing.study import shared_manifest
from fsopt.tasks.common.sharing.subjects import rare_levels
from fsopt.tasks.common.sharing.tables import shared_tables
from fsopt.wording import counted, listed

_SPEC_FILE = "spec.yaml"
_ALL = 100
"""More names than any list here has, since the card must give each one."""


@dataclass
class Export:
    path: Path
    agreement: dict[str, str] = field(default_factory=dict)
    """For each model, in words: how closely it answers as the original does."""
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def export(folder: str | Path, output: str | Path) -> Export:
    """Write a folder that can be shared from the results in `folder`, as `fsopt export` does.

    Returns its `path`, each model's `agreement` with the original, and what was `left_out`.
    Bad input raises InputError.
    """
    told: list[str] = []
    with threadpool_limits(1):  # The same rounding as on the command line.
        done = export_results(Path(folder), Path(output), told.append)
    for text in *told, *done.warnings:
        warnings.warn(text, UserWarning, stacklevel=2)
    return done


def export_results(source: Path, output: Path, tell: Callable[[str], None]) -> Export:
    task, done = load_task(read_manifest(source).task), Export(output)
    check_destination(output, source)
    with closing(Folder.existing(source, tell)) as folder:
        assert folder.manifest
        analysis = task.analysis_for(folder.manifest)
        manifest, tables = all_tables(folder, analysis, tell)
        models = dict(_models(source, manifest, tables, done))
    by_series = {(m.model.card.dataset, m.model.card.method): m.model for m in models.values()}
    public = shared_manifest(manifest)
    shared = shared_tables(tables, manifest, analysis, by_series)
    report, figures = shared_report(task, public, shared, tables)
    done.left_out[:0] = _left_out(manifest, tables, shared, figures)
    files = csv_files(shared) | report
    files[_SPEC_FILE] = yaml.safe_dump(public.spec, sort_keys=False, allow_unicode=True).encode()
    files[CARD_FILE] = model_card(task, public, shared, list(models.values()), done.left_out)
    stored = {name: model_bytes(one.model.card, one.model.arrays) for name, one in models.items()}
    if others := write_export(output, source, public, files, stored):
        done.warnings.append(f"{output} also holds {listed(others)}, which fsopt has not checked.")
    return done


def _models(
    source: Path, manifest: Manifest, tables: Tables, done: Export
) -> Iterator[tuple[str, SharedModel]]:
    datasets = {one.name: manifest.development_rows(one) or one for one in manifest.datasets}
    methods = {one.label: one for one in manifest.methods}
    cleared = cleared_clusters(tables, manifest)
    rare = {name: rare_levels(tables, one) for name, one in datasets.items()}
    for name in manifest.data_files:
        if Path(name).parent != Path(MODELS):
            continue
        with opened(source / name) as (card, _):
            dataset, method = card["dataset"], card["method"]
        title, is_cleared = f"{method} on {dataset}", (dataset, method) in cleared
        try:
            original = open_model(source, method, dataset)
            shared = shared_model(
                original, datasets[dataset], methods[method], rare[dataset], is_cleared
            )
        except NotShareable as reason:
            done.left_out.append(f"The model of {title}, as {reason}.")
            done.warnings.append(f"The model of {title} is left out, as {reason}.")
            continue
        except InputError as error:  # Its text may name a path, so the card does without it.
            done.left_out.append(f"The model of {title}, which could not be opened.")
            done.warnings.append(f"The model of {title} is left out. {error}")
            continue
        done.agreement[title] = agreement_text(shared)
        if not shared.is_close:
            done.warnings.append(
                f"The exported model of {title} agrees poorly with the original, and its card "
                "says so. Validate it before relying on it."
            )
        yield name, shared


def _left_out(
    manifest: Manifest, tables: Tables, shared: Tables, figures: list[str]
) -> Iterator[str]:
    whole = [STORE_FILE, *(f"{stem}.csv" for stem in sorted(tables.keys() - shared.keys()))]
    yield f"Files that hold single rows, or are not cleared for export: {listed(whole, _ALL)}."
    if figures:
        yield f"Figures that show single subjects, or are not cleared: {listed(figures, _ALL)}."
    lost = {stem: len(tables[stem]) - len(rows) for stem, rows in shared.items()}
    if lines := [
        f"{counted(count, 'line')} of {stem}.csv" for stem, count in lost.items() if count
    ]:
        yield f"Lines of small groups, fine times or a model left out: {listed(lines, _ALL)}."
    if notes := sum(len(one.notes) + len(one.suspicions) for one in manifest.datasets):
        yield f"The wording of {counted(notes, 'note')} on the data, which may quote rows."
    yield "The folders in the spec's paths, and the causes of any failures."
