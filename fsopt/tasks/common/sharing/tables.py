"""The tables that may be shared, and what is first taken out of each."""

import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fsopt.algorithms.sharing.rounding import (
    FEWEST,
    FEWEST_FOR_QUARTILES,
    fine_step,
    is_small,
    on_grid,
    two_digits,
    widened,
)
from fsopt.results.analysis import Analysis
from fsopt.results.explanation import RATIOS
from fsopt.results.manifest import Manifest
from fsopt.results.metrics import PooledMetric
from fsopt.results.model import FinalModel
from fsopt.results.outputs import Tables
from fsopt.tasks.common.kaplan_meier import STEPS_A_TICK
from fsopt.tasks.common.sharing.clusters import cleared_clusters
from fsopt.tasks.common.sharing.subjects import rare_levels, subjects_per_row

_AS_THEY_ARE = {
    *("summary", "curves", "comparisons", "ranks", "timings", "selections", "feature_frequency"),
    *("stability", "fronts", "tuned", "weights", "permutations", "permutation_tests", "sizes"),
    *("substitutes", "sample_size", "winner", "added_value", "external", "importance"),
    *("effects", "decision_curve", "anova", "relieff", "horizons", "proportional_hazards"),
}
_STRIDES, _FEWEST_TIMES = (STEPS_A_TICK, STEPS_A_TICK // 2, STEPS_A_TICK // 4), 3
"""A survival curve is thinned by the longest stride that leaves it so many times after 0."""
_SERIES = ["dataset", "method"]
_LOWER_CODES = (0, 1)
"""Of a column with two values: 0 or a dose, 0 or 1, and 1 or 2."""
_WHOLE_WITHIN = 1e-6
_MEDIAN = re.compile(r"(?<=the median, )[-+.\de]+$")
_MISSING = "(missing)"
"""The subgroup of rows with no value, whose number is no secret."""
_GIVE_A_SHARE = ["mean_development", "sd_development", "standardised_difference"]
"""Of a level, or of a number that mostly has one value, as a flag does."""
_NO_CAUSE = "The cause is left out, since it may quote a cell."


@dataclass(frozen=True)
class _Context:
    manifest: Manifest
    analysis: Analysis
    tables: Tables
    models: Mapping[tuple[str, str], FinalModel]
    """Those that are shared, by dataset and method."""
    clusterings: set[tuple[str, str]]
    """Those whose clusters may be described."""

    def subjects(self, rows: pd.DataFrame, column: str) -> pd.Series:
        """A column that counts rows, as their share of the dataset's subjects."""
        shares = {one.name: subjects_per_row(one) for one in self.manifest.datasets}
        return rows[column].astype(float) * rows["dataset"].map(shares).astype(float)

    def is_rare(self, rows: pd.DataFrame, column: str, cohort: str) -> pd.Series:
        """True where few of a cohort's subjects have or lack this level of the named column."""
        rare = {one.name: rare_levels(self.tables, one, cohort) for one in self.manifest.datasets}
        keys = zip(rows["dataset"], rows[column], rows["level"], strict=True)
        return pd.Series([(name, level) in rare[of] for of, name, level in keys], rows.index)


def shared_tables(
    tables: Tables,
    manifest: Manifest,
    analysis: Analysis,
    models: Mapping[tuple[str, str], FinalModel],
) -> Tables:
    context = _Context(manifest, analysis, tables, models, cleared_clusters(tables, manifest))
    return {
        stem: _RULES[stem](rows.copy(), context).reset_index(drop=True)
        if stem in _RULES and len(rows)
        else rows
        for stem, rows in tables.items()
        if stem in _RULES or stem in _AS_THEY_ARE
    }


def _small(counts: pd.Series) -> pd.Series:
    return pd.Series(is_small(counts.to_numpy(float, na_value=np.nan)), counts.index)


def _any_in(rows: pd.DataFrame, flags: pd.Series, keys: list[str]) -> pd.Series:
    """True for each row that shares these columns with a flagged one."""
    by = [rows[key] for key in keys if key in rows]
    return flags.groupby(by, observed=True, dropna=False).transform("any")


def _tells(count: pd.Series, n: pd.Series) -> pd.Series:
    """Whether few have something, or few lack it."""
    return _small(count) | _small(n - count)


def _few_stand_out(n: pd.Series, mean: pd.Series, sd: pd.Series, share: float = 1) -> pd.Series:
    """Whether a mean and an SD show that the values are of two kinds, and one kind is rare.

    If k values are alike and the rest are 0, their squared sum is k times their sum of squares.
    Each value counts as `share` of a subject.
    """
    found = pd.Series(False, n.index)
    for code in _LOWER_CODES:
        above = mean.astype(float) - code
        count = (n * above) ** 2 / ((n - 1) * sd.astype(float) ** 2 + n * above**2)
        is_whole = (count - count.round()).abs() < _WHOLE_WITHIN
        found |= is_whole & _tells(count.round() * share, n * share)
    return found


def _is_among(rows: pd.DataFrame, series: Container[tuple[str, str]]) -> list[bool]:
    return [key in series for key in zip(rows["dataset"], rows["method"], strict=True)]


def _rounded(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """`names` are the columns of a median and its quartiles."""
    values = rows[names].to_numpy(float)
    step = fine_step(values[:, 2] - values[:, 1], values[:, 0])
    rows[names] = on_grid(values, step[:, None])
    return rows


def _cohort(rows: pd.DataFrame, _: _Context) -> pd.DataFrame:
    feature, overall = [*_SERIES, "role", "feature"], rows["group"] == ""
    # The sizes of the classes are facts of the study, which the manifest holds too.
    counted = _tells(rows["count"], rows["n"]) & (rows["role"] != "outcome")
    few = rows["median"].notna() & (rows["n"] < FEWEST_FOR_QUARTILES)
    hidden = _any_in(rows, (counted | few) & overall, [*feature, "level"])
    # A lone hidden level would be the total less the others, so the next rarest joins it.
    lone = (
        hidden.groupby([rows[key] for key in [*feature, "cohort", "group"]]).transform("sum") == 1
    )
    rest = rows["count"].where(overall & ~hidden & (rows["cohort"] == "development"))
    rarest = rest == rest.groupby([rows[key] for key in feature]).transform("min")
    hidden |= _any_in(rows, lone & rarest, [*feature, "level"])
    hidden |= ~overall & _any_in(rows, counted | hidden, feature)
    return _rounded(rows[~hidden & ~few].copy(), ["median", "q1", "q3"])


def _by_group(rows: pd.DataFrame, _: _Context) -> pd.DataFrame:
    """A small count or group hides its whole column, as totals and tests would give it back."""
    n, column = rows["n"], [*_SERIES, "feature", "outcome"]
    count = rows["count"].astype(float)
    telling = _small(n) | _tells(count, n) | _few_stand_out(n, rows["mean"], rows["sd"])
    # A level that no group has is one of a test file, where it may be rare.
    is_seen = _any_in(rows, count != 0, [*column, "level"])
    return rows[~_any_in(rows, telling, column) & is_seen]


def _by_cluster(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    return _by_group(rows[_is_among(rows, context.clusterings)], context)


def _shift(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    """A feature is left out whole if one of its lines tells of few subjects."""
    manifest, hidden = context.manifest, pd.Series(False, rows.index)
    if manifest.frozen:  # A validation cannot tell how many subjects a development share is.
        limits = rows[["min_development", "max_development"]]
        is_share = (rows["level"] != "") | limits.eq(rows["median_development"], axis=0).any(axis=1)
        rows.loc[is_share, _GIVE_A_SHARE] = np.nan
        hidden |= (rows["level"] != "") & ~(rows["mean_external"] > 0)
    levels = rows.assign(level=rows["level"].astype(str).replace("", "1"))
    for cohort in "development", "validation":
        hidden |= context.is_rare(levels, "feature", cohort)
    for dataset in manifest.datasets:
        share = subjects_per_row(dataset)
        twin, own = manifest.development_rows(dataset), rows["dataset"] == dataset.name
        developed = twin.rows if twin else sum(dataset.class_sizes) * (not manifest.frozen)
        sizes = {"development": developed or dataset.rows, "external": dataset.rows - developed}
        for cohort, size in sizes.items():
            known, mean = size * (1 - rows[f"missing_{cohort}"]), rows[f"mean_{cohort}"]
            is_flag = (rows[f"min_{cohort}"] >= 0) & (rows[f"max_{cohort}"] == 1)
            is_number, subjects = rows["level"] == "", known * share
            counted = _tells(mean * subjects, subjects) & (is_flag | ~is_number)
            counted |= _few_stand_out(known, mean, rows[f"sd_{cohort}"], share) & is_number
            hidden |= own & (counted | (subjects < FEWEST_FOR_QUARTILES))
    rows = rows[~_any_in(rows, hidden, ["dataset", "feature"])].copy()
    for cohort in "development", "external":
        ends = [f"min_{cohort}", f"max_{cohort}"]
        rows[ends] = widened(*rows[ends].to_numpy(float).T).T
        rows = _rounded(rows, [f"{name}_{cohort}" for name in ("median", "q1", "q3")])
    return rows


def _subgroups(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    keys, events = [*_SERIES, "subgroup"], rows["events"].astype("Int64")
    subjects = context.subjects(rows, "rows")
    external = [one.name for one in context.manifest.datasets if one.validation == "external"]
    few = _small(subjects) | context.is_rare(rows, "subgroup", "development").mask(
        rows["dataset"].isin(external), context.is_rare(rows, "subgroup", "validation")
    )
    # The total less the other levels would give a small one back, so the next smallest joins it.
    sizes, by = rows["rows"].where(rows["level"] != _MISSING), [rows[key] for key in keys]
    next_smallest = sizes == sizes.mask(few).groupby(by, observed=True).transform("min")
    few |= next_smallest & _any_in(rows, few & sizes.notna(), keys)
    telling = _tells(context.subjects(rows, "events"), subjects)
    rows["events"] = events.mask(_any_in(rows, telling | few, keys))
    rows["level"] = [_MEDIAN.sub(_three_digits, level) for level in rows["level"]]
    return rows[~few]


def _correlations(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    return rows.assign(r=rows["r"].mask(context.subjects(rows, "n") < FEWEST_FOR_QUARTILES))


def _three_digits(number: re.Match[str]) -> str:
    return np.format_float_positional(float(number[0]), 3, fractional=False, trim="-")


def _metrics(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    """The score of a small fold is that of its subjects."""
    if "predictions" not in context.tables:
        return rows
    by_job = context.tables["predictions"].groupby([*_SERIES, "seed", "fold"], observed=True)
    tested = by_job.size().groupby("dataset", observed=True).mean()
    small = [
        one.name
        for one in context.manifest.datasets
        if tested.get(one.name, 0) * subjects_per_row(one) < FEWEST
    ]
    pooled = [one.name for one in context.analysis.metrics if isinstance(one, PooledMetric)]
    rows.loc[rows["dataset"].isin(small), rows.columns.intersection(pooled)] = np.nan
    return rows


def _of_shared_models(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    return rows[_is_among(rows, context.models)].copy()


def _final_models(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    return rows.assign(file=rows["file"].where(_is_among(rows, context.models), ""))


def _coefficients(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    """With the limits and imputed values of the shared model, whose slopes are the original's."""
    parts = [rows[:0]]
    for key, model in context.models.items():
        terms = rows[(rows[_SERIES] == key).all(axis=1)].copy()
        card, encoder = model.card, model.encoder
        at = pd.Index(card.features).get_indexer(terms["feature"])
        is_number = (at >= 0) & ~np.isin(at, list(card.levels))
        own, limits = at[is_number], np.where(np.isinf(encoder.bounds), np.nan, encoder.bounds)
        q1, q3 = model.summary.quantiles[[1, 3]][:, own]
        imputed = encoder.cleaned(encoder.fill[None])[0, own]
        columns = imputed, *limits[:, own], np.where(q1 < q3, (q3 - q1).round(12), np.nan)
        terms.loc[is_number, ["imputed", "clip_low", "clip_high", "iqr"]] = np.transpose(columns)
        named = zip(at.tolist(), terms["level"], strict=True)
        parts.append(terms.loc[[level in card.levels.get(f, [level]) for f, level in named]])
    rows = pd.concat([part for part in parts if len(part)] or parts)
    for ratio in (name.replace(" ", "_") for name in RATIOS.values()):
        for end, column in ("", "coefficient"), ("_low", "ci_low"), ("_high", "ci_high"):
            if (name := f"{ratio}_iqr{end}") in rows:
                with np.errstate(over="ignore"):
                    rows[name] = np.exp(rows[column] * rows["iqr"]).where(rows[name].notna())
    return rows


def _point_risks(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    rows = _of_shared_models(rows, context)
    return rows.assign(rows=(rows["rows"] / FEWEST).round().astype(int) * FEWEST)


def _logistic(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    features = context.tables.get("cluster_features", pd.DataFrame(columns=["count", "level"]))
    keys = [key for key in (*_SERIES, "feature", "level") if key in features]
    totals = features.groupby(keys, observed=True)["count"].sum()
    common = pd.MultiIndex.from_frame(rows[keys]).isin(totals.index[totals >= FEWEST])
    return rows[((rows["level"] == "") | common) & ~_tells(rows["events"], rows["n"])]


def _baseline_survival(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    rows, cuts = _of_shared_models(rows, context), ["low_risk_up_to", "high_risk_above"]
    keys = zip(rows["dataset"], rows["method"], strict=True)
    rows[cuts] = np.reshape([context.models[key].arrays["risk_cuts"] for key in keys], (-1, 2))
    return rows


def _kaplan_meier(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    """At a few round times, and only while enough subjects are at risk."""
    curve, parts = [key for key in ("group", "cluster") if key in rows], []
    for _series, own in rows.groupby(_SERIES, observed=True, sort=False):
        step = own.groupby(curve, observed=True).cumcount()
        enough = context.subjects(own, "at_risk") >= FEWEST
        longest = step[enough].max()
        stride = next((one for one in _STRIDES if longest >= one * _FEWEST_TIMES), _STRIDES[-1])
        parts.append(own[enough & (step % stride == 0)])
    return pd.concat(parts)


def _log_rank(rows: pd.DataFrame, context: _Context) -> pd.DataFrame:
    rows["median"] = two_digits(rows["median"].to_numpy(float))  # It is one subject's time.
    subjects = context.subjects(rows, "rows")
    few = _tells(context.subjects(rows, "events"), subjects) | _small(subjects)
    return rows[~_any_in(rows, few, _SERIES) & np.array(_is_among(rows, context.clusterings))]


def _without_causes(rows: pd.DataFrame, _: _Context) -> pd.DataFrame:
    return rows.assign(cause=_NO_CAUSE)


_RULES: dict[str, Callable[[pd.DataFrame, _Context], pd.DataFrame]] = {
    "metrics": _metrics,
    "cohort": _cohort,
    "groups": _by_group,
    "outcomes": _by_cluster,
    "cluster_features": _by_cluster,
    "logistic": _logistic,
    "shift": _shift,
    "subgroups": _subgroups,
    "correlations": _correlations,
    "calibration": lambda rows, _: rows[~_any_in(rows, _small(rows["subjects"]), _SERIES)],
    # Each threshold is one subject's risk.
    "precision_recall": lambda rows, _: rows.drop(columns="threshold"),
    "final_models": _final_models,
    "coefficients": _coefficients,
    "points": _of_shared_models,
    "point_risks": _point_risks,
    "baseline_survival": _baseline_survival,
    "kaplan_meier": _kaplan_meier,
    "log_rank": _log_rank,
    "failures": _without_causes,
    "missing_tables": _without_causes,
}
