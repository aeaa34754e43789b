"""The outputs that need the data itself: descriptive tables, and the final models."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fsopt.datasets.table import Table
from fsopt.results.analysis import Analysis, Described, Fitted, Recipes
from fsopt.results.folder import file_name
from fsopt.results.frames import text
from fsopt.results.jobs import Jobs
from fsopt.results.model_file import MODELS, Card, Estimate, model_bytes
from fsopt.results.outputs import Tables
from fsopt.results.record import Record, model_of
from fsopt.results.store import Store
from fsopt.runners.plan import Plan
from fsopt.tasks.common.spec import Dataset
from fsopt.tasks.common.tables import cohorts


def data_outputs(
    plan: Plan, analysis: Analysis, store: Store, series: list[Jobs], summary: pd.DataFrame
) -> tuple[Tables, dict[str, bytes]]:
    """Tables by file stem, and model files by name."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    models: dict[str, bytes] = {}
    manifest = plan.manifest
    digits = len(str(len(manifest.series)))
    estimates: dict[tuple[str, str], dict[str, Estimate]] = defaultdict(dict)
    row: Any
    for row in summary.dropna(subset="mean").itertuples():
        estimate = Estimate(mean=row.mean, low=row.ci_low, high=row.ci_high)
        estimates[row.dataset, row.method][row.metric] = estimate
    held_out = {(jobs.dataset.name, jobs.method.label): jobs for jobs in series}
    for dataset, keys in zip(plan.datasets, plan.keys, strict=True):
        if dataset.table is None:
            continue
        name, twin = dataset.info.name, dataset.info.development_of
        table, external = cohorts(replace(dataset.table, name=name))
        data = Described(
            table=table, external=external, info=dataset.info, manifest=manifest, analysis=analysis
        )
        described = [] if twin else [_made(of(data), name) for of in analysis.describe]
        for label in plan.labels:
            if jobs := held_out.get((name, label)):
                described += [_made(of(data, jobs), name, label) for of in analysis.held_out_tables]
        for label, record in () if twin else _final_records(plan, store, dataset, keys):
            # The number keeps the spec's order, and names apart that differ only in punctuation.
            stem = "-".join(map(file_name, (name, label)))
            file = f"{MODELS}/{len(models) + 1:0{digits}}-{stem}.npz"
            kept, jobs = record["selected"].tolist(), held_out.get((name, label))
            card = _card(plan, dataset, data, label, kept, estimates[name, label])
            arrays = model_of(record)
            if jobs:
                arrays |= analysis.calibrate_final(jobs, manifest.spec)
            models[file] = model_bytes(card, arrays)
            fitted = Fitted(
                data=data, label=label, record=record, card=card, arrays=arrays, jobs=jobs
            )
            described.append(_panel(table, label, file, record))
            described += [_made(of(fitted), name, label) for of in analysis.follow_up]
        for frames in described:
            for stem, frame in frames.items():
                parts[stem].append(frame)
    return {stem: _joined(frames) for stem, frames in parts.items()}, models


def _panel(table: Table, label: str, file: str, record: Record) -> Tables:
    owner, names = {"dataset": table.name, "method": label}, text(table.features)
    # An empty panel still has a model, so it gets a row with no feature.
    listing = {"feature": names[record["selected"]].tolist() or [""], "file": file}
    if "q_values" in record:
        listing["q_value"] = record["q_values"].tolist() or [np.nan]
    tables = {"final_models": pd.DataFrame(owner | listing)}
    if "substitutes" in record:
        marker, other, correlation = record["substitutes"].T
        found = {"feature": names[marker.astype(int)], "substitute": names[other.astype(int)]}
        tables["substitutes"] = pd.DataFrame(owner | found | {"correlation": correlation})
    return tables


def _made(recipes: Recipes, dataset: str, method: str = "") -> Tables:
    """The tables that can be made. `missing_tables` lists the others."""
    tables, missing = {}, []
    for stem, recipe in recipes.items():
        try:
            if (table := recipe()) is not None:
                tables[stem] = table
        # Whatever went wrong, a table that only describes the data must not cost a run its results.
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            missing.append({"dataset": dataset, "method": method, "table": stem, "cause": cause})
            logging.getLogger(__name__).warning(
                "Warning: %s.csv leaves out %s (%s). No other result depends on it.",
                stem,
                f"{method} on {dataset}" if method else dataset,
                cause,
            )
    if missing:
        tables["missing_tables"] = pd.DataFrame(missing)
    return tables


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(frames, ignore_index=True)
    keys = [key for key in ("dataset", "method") if key in table]
    return table.sort_values(keys, kind="stable", ignore_index=True)


def _final_records(
    plan: Plan, store: Store, dataset: Dataset, keys: list[str]
) -> Iterator[tuple[str, Record]]:
    for label, method, key in zip(plan.labels, dataset.methods, keys, strict=True):
        final = plan.spec.has_final_job(method)
        kind, seeds = ("final", {0}) if final else ("run", set(plan.spec.seeds))
        records = (record for seed, _, record in store.records(key, kind) if seed in seeds)
        if fitted := list(filter(model_of, records)):
            yield label, min(fitted, key=lambda record: record["fitness"])


def _card(
    plan: Plan,
    dataset: Dataset,
    data: Described,
    label: str,
    kept: list[int],
    estimate: dict[str, Estimate],
) -> Card:
    table = data.table
    features = [table.features[at] for at in kept]
    return Card(
        task=plan.spec.task,
        dataset=table.name,
        method=label,
        simulated=table.simulated,
        target=table.target,
        classes=list(dataset.answers),
        features=features,
        levels={new: table.levels[at] for new, at in enumerate(kept) if at in table.levels},
        counts=table.counts is not None,
        layout=table.layout.for_features(features),
        estimate=estimate,
        headline=data.manifest.headline or data.analysis.headline,
        advice=plan.manifest.spec.get("advice", {}),
    )
