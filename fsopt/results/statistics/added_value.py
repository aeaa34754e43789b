"""What each method gains over the baseline's columns alone."""

from collections.abc import Iterator

import numpy as np

from fsopt.results.frames import Block
from fsopt.results.measured import Measured
from fsopt.results.metrics import Metric
from fsopt.results.roles import is_baseline
from fsopt.results.statistics.adjust import holm, verdicts
from fsopt.results.statistics.summary import seed_mean


def added_value(
    rivals: list[Measured], compared: list[Metric], tests: list[Block]
) -> Iterator[Block]:
    """`tests` holds each metric's pairs. Baselines come last, so they are a pair's `versus`.

    Only the strongest baseline counts: beating a learner that overfits few columns shows nothing.
    """
    baselines = {r.jobs.method.label: r for r in rivals if is_baseline(r.jobs.method)}
    for metric, pairs in zip(compared, tests, strict=True):
        means = {label: seed_mean(result, metric.name) for label, result in baselines.items()}
        merits = {label: metric.merit(np.array(m)) for label, m in means.items() if not np.isnan(m)}
        if not merits:
            continue
        strongest = max(merits, key=lambda label: float(merits[label]))
        own = (pairs["versus"] == strongest) & ~np.isin(pairs["method"], list(baselines))
        found = {key: pairs[key][own] for key in ("difference", "ci_low", "ci_high", "p_value")}
        adjusted = holm(found["p_value"])
        ahead = metric.merit(means[strongest] + found["difference"]) > merits[strongest]
        if own.any():
            yield {
                "dataset": pairs["dataset"],
                "method": pairs["method"][own],
                "metric": metric.name,
                "versus": strongest,
                "baseline": means[strongest],
                **found,
                "p_adjusted": adjusted,
                "verdict": verdicts(adjusted, ahead),
            }
