"""The job store as tidy tables. docs/results.md describes every column."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from fsopt.results import listings
from fsopt.results.analysis import Analysis
from fsopt.results.frames import Block, frame_of
from fsopt.results.headline import with_headline
from fsopt.results.jobs import Jobs
from fsopt.results.listings import JOB
from fsopt.results.manifest import Manifest
from fsopt.results.measured import Measured, jackknife_blocks
from fsopt.results.series import runs, series_of
from fsopt.results.statistics.added_value import added_value
from fsopt.results.statistics.comparisons import comparisons
from fsopt.results.statistics.permutations import permutation_tables
from fsopt.results.statistics.ranks import ranks
from fsopt.results.statistics.sizes import sizes
from fsopt.results.statistics.summary import summary
from fsopt.results.statistics.winner import winner
from fsopt.results.store import Store

# How many key columns to sort by. The other tables are built in order.
_SORT_KEYS = {"comparisons": 4, "ranks": 2, "failures": 5}


def tidy_tables(
    manifest: Manifest, store: Store, analysis: Analysis, series: list[Jobs] | None = None
) -> dict[str, pd.DataFrame]:
    """Every table that applies, by file stem. `series` spares reading the store's runs again."""
    analysis = with_headline(analysis, manifest)
    metrics, headers = analysis.metrics, _headers(analysis)
    blocks: dict[str, list[Block]] = defaultdict(list, {name: [] for name in headers})
    series = runs(manifest, store, analysis) if series is None else series
    grid = listings.curve_grid(series)
    place = {method.label: at for at, method in enumerate(manifest.methods)}
    contests, measured = [], {}
    for _, group in groupby(series, key=lambda jobs: jobs.dataset.name):
        members = list(group)
        jackknife = jackknife_blocks(members)
        results = [Measured(metrics, jobs, jackknife, analysis.correlation) for jobs in members]
        for jobs, result in zip(members, results, strict=True):
            measured[jobs.dataset.name, jobs.method.label] = result
            blocks["curves"].append(listings.curves(jobs, grid))
            blocks["metrics"].append(jobs.keys() | result.per_job)
            blocks["timings"].append(jobs.keys() | {"seconds": jobs.each("seconds")})
            blocks["summary"] += summary(result, metrics)
            blocks["sizes"] += sizes(jobs, analysis, jackknife)
            for name, block in (*listings.of_selection(jobs), *analysis.listings(jobs)):
                blocks[name].append(block)
        rivals = [r for r in results if not r.jobs.method.leaky and len(r.jobs.whole_seeds)]
        rivals.sort(key=lambda result: place[result.jobs.method.label])
        if len(rivals) > 1:
            if not members[0].dataset.development_of:  # Or its table would count twice.
                contests.append(rivals)
            tests = list(comparisons(rivals, analysis.compared))
            blocks["comparisons"] += tests
            blocks["added_value"] += added_value(rivals, analysis.compared, tests)
            blocks["winner"] += winner(rivals, analysis[analysis.headline], jackknife)
            for name, block in analysis.contests(rivals, tests):
                blocks[name].append(block)
    blocks["ranks"] += ranks(contests, analysis.compared, blocks["comparisons"])

    shuffles = range(1, manifest.permutations + 1)
    for jobs in series_of(manifest, store, analysis, "permutation", shuffles):
        one_block = jackknife_blocks([jobs]) * 0  # A shuffle needs no interval.
        null = Measured(metrics, jobs, one_block, analysis.correlation)
        observed = measured.get((jobs.dataset.name, jobs.method.label))
        for name, block in permutation_tables(metrics, null, observed, manifest.seeds[0]):
            blocks[name].append(block)
    blocks["failures"] += _failures(manifest, store, shuffles)
    return {
        name: frame_of(rows, headers.get(name, "").split(), _SORT_KEYS.get(name, 0))
        for name, rows in blocks.items()
        if rows or name in headers
    }


def _headers(analysis: Analysis) -> dict[str, str]:
    """The tables that a task always has."""
    both_tests = " p_corrected_t p_jackknife" if analysis.held_out else ""
    return {
        "metrics": " ".join([JOB, *(metric.name for metric in analysis.metrics)]),
        "summary": "dataset method metric mean sd ci_low ci_high median min max seeds",
        "curves": f"{JOB} evaluations fitness",
        "comparisons": "dataset metric method versus test difference ci_low ci_high p_value "
        f"p_adjusted statistic seeds verdict{both_tests}",
        "timings": f"{JOB} seconds",
    } | analysis.headers


def _failures(manifest: Manifest, store: Store, shuffles: range) -> Iterator[Block]:
    wanted = {"run": set(manifest.seeds), "permutation": set(shuffles), "final": {0}}
    by_key = defaultdict(list)
    for series in manifest.series:
        by_key[series.key].append({"dataset": series.dataset, "method": series.method})
    for (key, kind, seed, fold), cause in store.failures():
        if seed in wanted[kind]:
            for names in by_key[key]:
                yield names | {"kind": kind, "seed": seed, "fold": fold, "cause": cause}
