"""What a finished run prints."""

import math
from typing import TYPE_CHECKING, Any

from fsopt.cli.console import print_table, say
from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.words import LEAKY, numbers
from fsopt.results.roles import forced, is_baseline
from fsopt.runners.run import Finished
from fsopt.tasks import load_task
from fsopt.wording import counted, listed

if TYPE_CHECKING:
    from fsopt.results.analysis import Analysis

_MOST_FEATURES = 8
_MOST_CAUSES = 10
_MOST_ROWS = 40
_MOST_RANKED = 20
_MOST_SELECTORS = 6
_GAINS = {"better": "a gain", "worse": "a loss", "tie": "no clear gain"}


def print_results(finished: Finished) -> None:
    from fsopt.results.headline import with_headline

    manifest, tables = finished.manifest, finished.tables
    summary = {(row.dataset, row.method, row.metric): row for row in tables["summary"].itertuples()}
    analysis = with_headline(load_task(manifest.task).load_analysis(), manifest)
    brief = len(manifest.series) > _MOST_ROWS and "ranks" in tables
    if brief:
        _print_ranks(finished, analysis.headline)
    elif manifest.side_by_side:
        _print_side_by_side(finished, analysis.headline, summary)
    for dataset in () if manifest.side_by_side else manifest.datasets:
        if not brief:
            _print_dataset(finished, dataset, analysis, summary)
            for note in dataset.notes:
                say(f"Note: {note}", "yellow")
        for suspicion in dataset.suspicions:
            scores = f"the scores on {dataset.name}" if brief else "these scores"
            say(f"Possible leak, so {scores} may be too good: {suspicion}", "red")
    for note in () if brief else _imputed_panels(finished, analysis):
        say(f"Note: {note}", "yellow")
    if brief and (notes := sum(len(dataset.notes) for dataset in manifest.datasets)):
        say(f"`fsopt check` and the report give {counted(notes, 'note')} on the data.", "yellow")
    if any(dataset.simulated for dataset in manifest.datasets):
        say("Simulated data: these figures say nothing about real subjects.", "yellow")
    if any(method.leaky for method in manifest.methods):
        say(LEAKY, "yellow")
    if manifest.jobs.failed:
        _print_failures(finished)
    report = ", starting with report.html" if "report.html" in manifest.files else ""
    say(f"Results are in {finished.path}{report}.")


def _imputed_panels(finished: Finished, analysis: "Analysis") -> list[str]:
    from fsopt.results.report.study import Study
    from fsopt.tasks.common.reporting.final_panels import imputed_panels

    return list(imputed_panels(Study(finished.manifest, finished.tables, analysis)))


def _print_dataset(
    finished: Finished, info: DatasetInfo, analysis: "Analysis", summary: dict[Any, Any]
) -> None:
    dataset = info.name
    metrics = [metric.name for metric in analysis.prominent] + ["n_features"]
    methods = finished.manifest.methods
    rows = []
    for method in methods:
        cells = [summary.get((dataset, method.label, metric)) for metric in metrics]
        rows.append(
            [
                method.label,
                _with_interval(cells[0], analysis),
                *(_mean(c, analysis) for c in cells[1:]),
            ]
        )
    say()
    say(f"{dataset}: the external test file" if info.validation == "external" else dataset, "bold")
    header = [name.replace("n_features", "features") for name in metrics]
    header[0] += " (95% CI)" if analysis.held_out else ""
    print_table(["method", *header], rows)
    _print_contrasts(finished, dataset, analysis)

    frequency = finished.tables["feature_frequency"]
    frequency = frequency[(frequency["dataset"] == dataset) & (frequency["count"] > 0)]
    for method in [method for method in methods if method.selects][:_MOST_SELECTORS]:
        own = (frequency["method"] == method.label) & ~frequency["feature"].isin(forced(method))
        top = frequency[own].nlargest(_MOST_FEATURES, "frequency")
        besides = f", besides {listed(forced(method))}" if forced(method) else ""
        if shares := ", ".join(f"{row.feature} {row.frequency:.0%}" for row in top.itertuples()):
            say(f"Most selected by {method.label}{besides}: {shares}")


def _print_contrasts(finished: Finished, dataset: str, analysis: "Analysis") -> None:
    def rows_of(stem: str) -> list[Any]:
        rows: Any = finished.tables[stem].itertuples() if stem in finished.tables else ()
        return [row for row in rows if (row.dataset, row.metric) == (dataset, analysis.headline)]

    for row in rows_of("winner"):
        estimate = _with_interval(row, analysis, "corrected")
        say(f"Corrected for picking the best, {row.method}: {row.metric} {estimate}")
    held = next((forced(one) for one in finished.manifest.methods if is_baseline(one)), [])
    for row in rows_of("added_value")[:_MOST_SELECTORS]:
        change, low, high = numbers(row.difference, row.ci_low, row.ci_high)
        estimate = f"{change} ({low} to {high})"
        verdict = _GAINS.get(row.verdict, "no test possible")
        if row.verdict == "tie" and row.ci_low * row.ci_high > 0:
            verdict += " once the number of methods is allowed for"
        say(f"Added to {listed(held)} by {row.method}: {row.metric} {estimate}, {verdict}")


def _print_ranks(finished: Finished, metric: str) -> None:
    ranks = finished.tables["ranks"]
    ranks = ranks[ranks["metric"] == metric].sort_values("mean_rank", kind="stable")
    rows = [[row.method, f"{row.mean_rank:.2f}"] for row in ranks.head(_MOST_RANKED).itertuples()]
    if len(ranks) > _MOST_RANKED:
        rows.append([f"and {len(ranks) - _MOST_RANKED:,} more in ranks.csv"])
    ranked_on = counted(ranks["datasets"].max() if rows else 0, finished.manifest.unit)
    print_table(["method", f"mean rank by {metric} on {ranked_on}"], rows)


def _print_side_by_side(finished: Finished, metric: str, summary: dict[Any, Any]) -> None:
    manifest = finished.manifest
    found = (summary.get((series.dataset, series.method, metric)) for series in manifest.series)
    rows = [[row.dataset, row.method, _number(row.mean), _number(row.sd)] for row in found if row]
    print_table([manifest.unit, "method", "mean", "sd"], rows, text_columns=2)


def _print_failures(finished: Finished) -> None:
    failed = counted(finished.manifest.jobs.failed, "job")
    say(f"{failed} failed: left out of the statistics, and tried again by the next run.", "red")
    causes = finished.tables["failures"].groupby(["dataset", "method", "cause"]).size()
    for (dataset, method, cause), jobs in causes.head(_MOST_CAUSES).items():
        say(f"  {method} on {dataset}, {counted(jobs, 'job')}: {cause}")
    say("failures.csv lists each one.")


def _number(value: float, has_unit: bool = True) -> str:
    if math.isnan(value):
        return "-"
    plain = 0.01 <= abs(value) < 1000 or not value or not has_unit
    return f"{value:z.3f}" if plain else f"{value:.2e}"


def _mean(row: Any, analysis: "Analysis", column: str = "mean") -> str:
    if row is None:
        return "-"
    if row.metric == "n_features":
        return f"{row.mean:,.1f}"
    return _number(getattr(row, column), has_unit=analysis[row.metric].bounds[1] != 1)


def _with_interval(row: Any, analysis: "Analysis", column: str = "mean") -> str:
    mean = _mean(row, analysis, column)
    if row is None or math.isnan(row.ci_low):
        return mean
    return f"{mean} ({_mean(row, analysis, 'ci_low')} to {_mean(row, analysis, 'ci_high')})"
