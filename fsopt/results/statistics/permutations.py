"""The whole pipeline on shuffled labels: its null distribution, and a p-value."""

from collections.abc import Iterable, Iterator

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.measured import Measured
from fsopt.results.metrics import Metric, defined_mean


def permutation_tables(
    metrics: Iterable[Metric], null: Measured, observed: Measured | None, seed: int
) -> Iterator[tuple[str, Block]]:
    """A shuffle is one seed's worth of folds, so it is set against one seed, not their mean."""
    # Shuffling does not make a model biased, so measures of bias have no test.
    tested = [m for m in metrics if m.name in null.shifts and (m.compared or m.best != "ideal")]
    for metric in sorted(tested, key=lambda metric: metric.name):
        names, values = {**null.jobs.names, "metric": metric.name}, null.per_seed[metric.name]
        yield "permutations", names | {"permutation": null.jobs.whole_seeds, "value": values}
        if observed is None or seed not in observed.jobs.whole_seeds:
            continue
        value = observed.per_seed[metric.name][observed.jobs.whole_seeds == seed]
        values = values[~np.isnan(values)]
        as_good = metric.merit(values) >= metric.merit(value) - 1e-12 * np.abs(value)
        p = np.nan if np.isnan(value[0]) else (1 + as_good.sum()) / (1 + len(values))
        test = {"observed": value, "null_mean": float(defined_mean(values)), "p_value": p}
        yield "permutation_tests", names | test | {"permutations": len(values)}
