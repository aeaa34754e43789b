"""The whole pipeline on shuffled labels: its null distribution, and a p-value."""

from collections.abc import Iterator

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.metrics import defined_mean, merit
from fsopt.results.scored import Scored


def permutation_tables(
    null: Scored, observed: Scored | None, seed: int
) -> Iterator[tuple[str, Block]]:
    """A shuffle is one seed's worth of folds, so it is set against one seed, not their mean."""
    # Shuffling does not make a model biased, so bias has no test.
    for metric in sorted(null.shifts.keys() - {"mbe"}):
        names, values = {**null.jobs.names, "metric": metric}, null.per_seed[metric]
        yield "permutations", names | {"permutation": null.jobs.whole_seeds, "value": values}
        if observed is None or seed not in observed.jobs.whole_seeds:
            continue
        value = observed.per_seed[metric][observed.jobs.whole_seeds == seed]
        values = values[~np.isnan(values)]
        as_good = merit(metric, values) >= merit(metric, value) - 1e-12 * np.abs(value)
        p = np.nan if np.isnan(value[0]) else (1 + as_good.sum()) / (1 + len(values))
        test = {"observed": value, "null_mean": float(defined_mean(values)), "p_value": p}
        yield "permutation_tests", names | test | {"permutations": len(values)}
