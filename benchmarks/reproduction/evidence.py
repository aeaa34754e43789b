"""What the page reads from the results folders."""

from pathlib import Path

import pandas as pd

from fsopt.results.files import read_csv

_NEGLIGIBLE = 1e-8  # The CEC competitions count a smaller error as none.


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.summary = self.table("summary")
        self.datasets = self.summary["dataset"].unique().tolist()
        self.seeds = int(self.summary["seeds"].max())

    def table(self, name):
        return read_csv(self.folder / f"{name}.csv")

    def means(self, metric="fitness"):
        """Datasets by methods."""
        rows = self.summary[self.summary["metric"] == metric]
        return rows.pivot(index="dataset", columns="method", values="mean")

    def mean(self, method, metric="accuracy", dataset=0):
        return self.means(metric)[method].iloc[dataset]

    def percent(self, method, dataset=0):
        """Accuracy with its 95% interval."""
        rows = self.summary.query("method == @method and metric == 'accuracy'")
        row = rows.iloc[dataset]
        return f"{row['mean']:.1%} ({row['ci_low']:.0%} to {row['ci_high']:.0%})"

    def place(self, method, metric="accuracy", dataset=0):
        """Such as `2 of 7`, among the methods that do not leak."""
        values = self.means(metric).iloc[dataset]
        values = values[~values.index.str.endswith("(leaky)")]
        rank = values.rank(ascending=metric != "accuracy", method="min")[method]
        return f"{rank:.0f} of {len(values)}"

    def beats(self, method, metric="accuracy", dataset=0):
        """How many rivals it beats significantly. It must be the spec's first or last method."""
        rows = self.table("comparisons").query("metric == @metric")
        rows = rows[rows["dataset"] == self.datasets[dataset]]
        won = (rows["method"] == method) & (rows["verdict"] == "better")
        return int((won | ((rows["versus"] == method) & (rows["verdict"] == "worse"))).sum())

    def pairs(self, method, suite=""):
        rows = self.table("comparisons").query("method == @method and metric == 'fitness'")
        return rows[rows["dataset"].str.startswith(suite)]

    def record(self, method, suite):
        """Significant wins, ties and losses."""
        counts = self.pairs(method, suite)["verdict"].value_counts()
        return [int(counts.get(verdict, 0)) for verdict in ("better", "tie", "worse")]

    def mean_ranks(self, suite=""):
        means = self.means()
        return means[means.index.str.startswith(suite)].rank(axis=1).mean().sort_values()

    def times_best(self, method):
        means = self.means()
        return int((means[method] <= means.min(axis=1)).sum())

    def favourites(self, method, count):
        rows = self.table("feature_frequency").query("method == @method")
        return ", ".join(rows.nlargest(count, "frequency")["feature"])


def table_4(study):
    """For each function and optimizer: the HCWOA paper's mean, ours, and whether they agree."""
    published = pd.read_csv(Path(__file__).with_name("p1_table4_means.csv"), index_col="function")
    ours = study.means().loc[published.index, published.columns]
    ratio = ours.clip(lower=_NEGLIGIBLE) / published.clip(lower=_NEGLIGIBLE)
    agrees = ((ratio >= 0.1) & (ratio <= 10)).mask(
        published < 0, (ours / published - 1).abs() <= 0.2
    )
    return {"published": published, "ours": ours, "agrees": agrees.astype(bool)}
