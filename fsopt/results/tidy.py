"""The job store as tidy tables. docs/results.md describes every column."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

import pandas as pd

from fsopt.results import listings
from fsopt.results.frames import Block, stack
from fsopt.results.jobs import Jobs
from fsopt.results.manifest import Manifest
from fsopt.results.scored import COLUMNS, Scored, jackknife_blocks
from fsopt.results.statistics.anova import anova
from fsopt.results.statistics.comparisons import COMPARED, comparisons
from fsopt.results.statistics.permutations import permutation_tables
from fsopt.results.statistics.ranks import ranks
from fsopt.results.statistics.stability import stability
from fsopt.results.statistics.summary import summary
from fsopt.results.store import Store

_JOB = "dataset method seed fold"
_WIDE_TABLE = 1000
_DETAILS = {
    "fronts": ("front", "n_features", "loss"),
    "tuned": ("tuned", "parameter", "value"),
    "weights": ("weights", "member", "weight"),
}
# How many key columns to sort by. The other tables are built in order.
_SORT_KEYS = {"comparisons": 4, "ranks": 2, "anova": 3, "failures": 5}


def tidy_tables(manifest: Manifest, store: Store) -> dict[str, pd.DataFrame]:
    """Every table that applies, by file stem."""
    task, headers = manifest.task, _headers(manifest)
    blocks: dict[str, list[Block]] = defaultdict(list, {name: [] for name in headers})
    series = list(_load(manifest, store, "run", set(manifest.seeds)))
    grid = listings.curve_grid(series)
    place = {method.label: at for at, method in enumerate(manifest.methods)}
    contests, scored = [], {}
    for _, group in groupby(series, key=lambda jobs: jobs.dataset.name):
        members = list(group)
        jackknife = jackknife_blocks(members)
        results = [Scored(task, jobs, jackknife) for jobs in members]
        for result in results:
            scored[result.jobs.dataset.name, result.jobs.method.label] = result
            blocks["curves"].append(listings.curves(result.jobs, grid))
            for name, block in _series_blocks(manifest, result):
                blocks[name].append(block)
        rivals = [r for r in results if not r.jobs.method.leaky and len(r.jobs.whole_seeds)]
        rivals.sort(key=lambda result: place[result.jobs.method.label])
        if len(rivals) > 1:
            contests.append(rivals)
            blocks["comparisons"] += comparisons(rivals, COMPARED[task])
            if task == "regression":
                blocks["anova"] += anova(rivals, blocks["comparisons"])
    blocks["ranks"] += ranks(contests, COMPARED[task], blocks["comparisons"])

    shuffles = range(1, manifest.permutations + 1)
    for jobs in _load(manifest, store, "permutation", shuffles):
        null = Scored(task, jobs, jackknife_blocks([jobs]) * 0)  # one block: no intervals
        observed = scored.get((jobs.dataset.name, jobs.method.label))
        for name, block in permutation_tables(null, observed, manifest.seeds[0]):
            blocks[name].append(block)
    blocks["failures"] += _failures(manifest, store, shuffles)
    return {
        name: stack(rows, headers.get(name, "").split(), _SORT_KEYS.get(name, 0))
        for name, rows in blocks.items()
        if rows or name in headers
    }


def _headers(manifest: Manifest) -> dict[str, str]:
    """The tables that a task always has."""
    task = manifest.task
    headers = {
        "metrics": " ".join([_JOB, *COLUMNS[task]]),
        "summary": "dataset method metric mean sd ci_low ci_high median min max seeds",
        "curves": f"{_JOB} evaluations fitness",
        "comparisons": "dataset metric method versus test difference p_value p_adjusted "
        "statistic seeds verdict",
        "timings": f"{_JOB} seconds",
    }
    if task != "functions":
        headers["selections"] = f"{_JOB} feature"
        headers["feature_frequency"] = "dataset method feature count frequency chance jobs"
    if task == "clustering":
        headers["assignments"] = "dataset method seed sample cluster"
    elif task != "functions":
        headers["comparisons"] += " p_corrected_t p_jackknife"
        score = " score" if task == "classification" else ""
        headers["predictions"] = f"{_JOB} sample actual predicted{score}"
    return headers


def _load(manifest: Manifest, store: Store, kind: str, seeds: Collection[int]) -> Iterator[Jobs]:
    datasets = {dataset.name: dataset for dataset in manifest.datasets}
    methods = {method.label: method for method in manifest.methods}
    for series in sorted(manifest.series, key=lambda series: (series.dataset, series.method)):
        dataset = datasets[series.dataset]
        folds = set(dataset.folds)
        found = [
            job for job in store.records(series.key, kind) if job[0] in seeds and job[1] in folds
        ]
        if found:
            yield Jobs(dataset, methods[series.method], found)


def _series_blocks(manifest: Manifest, result: Scored) -> Iterator[tuple[str, Block]]:
    jobs, task = result.jobs, manifest.task
    yield "metrics", jobs.keys() | result.per_job
    yield "timings", {**jobs.keys(), "seconds": jobs.each("seconds")}
    yield from (("summary", block) for block in summary(result, task))
    if task == "functions":
        return
    if task == "clustering":
        yield "assignments", listings.assignments(jobs)
    else:
        yield "predictions", listings.predictions(jobs)
    if jobs.method.selects or len(jobs.dataset.features) <= _WIDE_TABLE:
        yield "selections", listings.selections(jobs)
        yield "feature_frequency", listings.feature_frequency(jobs)
    if jobs.method.selects:
        sizes, features = jobs.sizes("selected"), len(jobs.dataset.features)
        yield "stability", jobs.names | stability(jobs.joined("selected"), sizes, features)
    for name, columns in _DETAILS.items():
        yield from ((name, block) for block in listings.details(jobs, *columns))


def _failures(manifest: Manifest, store: Store, shuffles: range) -> Iterator[Block]:
    wanted = {"run": set(manifest.seeds), "permutation": set(shuffles), "final": {0}}
    by_key = defaultdict(list)
    for series in manifest.series:
        by_key[series.key].append({"dataset": series.dataset, "method": series.method})
    for (key, kind, seed, fold), cause in store.failures():
        if seed in wanted[kind]:
            for names in by_key[key]:
                yield names | {"kind": kind, "seed": seed, "fold": fold, "cause": cause}
