"""A store's finished jobs, series by series."""

from collections.abc import Collection, Iterator

from fsopt.results.analysis import Analysis
from fsopt.results.jobs import Jobs
from fsopt.results.manifest import Manifest
from fsopt.results.store import Store


def runs(manifest: Manifest, store: Store, analysis: Analysis) -> list[Jobs]:
    return list(series_of(manifest, store, analysis, "run", set(manifest.seeds)))


def series_of(
    manifest: Manifest, store: Store, analysis: Analysis, kind: str, seeds: Collection[int]
) -> Iterator[Jobs]:
    """Sorted by dataset and method."""
    datasets = {dataset.name: dataset for dataset in manifest.datasets}
    methods = {method.label: method for method in manifest.methods}
    for series in sorted(manifest.series, key=lambda series: (series.dataset, series.method)):
        dataset = datasets[series.dataset]
        folds = set(dataset.folds)
        found = [
            job for job in store.records(series.key, kind) if job[0] in seeds and job[1] in folds
        ]
        if found:
            yield analysis.calibrate(Jobs(dataset, methods[series.method], found), manifest.spec)
