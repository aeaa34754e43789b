"""P3's analysis of variance: each seed's RMSE, by method."""

from collections.abc import Iterator

import numpy as np
from scipy.special import fdtrc

from fsopt.results.frames import Block, text
from fsopt.results.metrics import ratio
from fsopt.results.scored import Scored


def anova(rivals: list[Scored], comparisons: list[Block]) -> Iterator[Block]:
    """Seeds share one sample, so F speaks of that sample alone. `p_value` speaks of new data."""
    names = {"dataset": rivals[0].jobs.dataset.name, "metric": "rmse"}
    groups = [result.per_seed["rmse"] for result in rivals]
    everything = np.concatenate(groups)
    between = sum(len(group) * (group.mean() - everything.mean()) ** 2 for group in groups)
    within = sum(((group - group.mean()) ** 2).sum() for group in groups)
    squares = np.array([between, within, between + within])
    df = np.array([len(groups) - 1, len(everything) - len(groups), len(everything) - 1])
    mean_square = ratio(squares, df)
    f = float(ratio(mean_square[0], mean_square[1]))
    pairs = next(
        block
        for block in comparisons
        if (block["dataset"], block["metric"]) == (names["dataset"], "rmse")
    )
    tests = {
        "f": f,
        "p_seeds": fdtrc(df[0], df[1], f),
        "p_value": np.fmin.reduce(pairs["p_adjusted"]),
    }
    yield {
        **names,
        "source": text(["between", "within", "total"]),
        "sum_squares": squares,
        "df": df,
        "mean_square": mean_square,
        **{name: np.array([value, np.nan, np.nan]) for name, value in tests.items()},
    }
