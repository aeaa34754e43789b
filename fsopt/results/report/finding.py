"""What the run found, in plain words. Every claim rests on a test or interval in the tables."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.outline import Outline
from fsopt.results.report.shapes import frequencies
from fsopt.results.report.study import MOST_DRAWN_DATASETS, Score
from fsopt.results.report.words import p_equals, percent, sentences
from fsopt.results.statistics.adjust import LEVEL
from fsopt.wording import counted, listed

_STABLE = 0.4
_MOST_NAMED = 5
_MOST_SIDE_BY_SIDE = 3


def findings(study: Outline) -> list[list[str]]:
    """Each is a headline, which may be empty, and then the points that qualify it."""
    done = [dataset for dataset in study.datasets if study.ranked(dataset.name, study.headline)]
    if not done:
        return [[f"There is no finding: {_why_none(study)}."]]
    overall = list(_across_datasets(study))
    most = _MOST_SIDE_BY_SIDE if study.side_by_side else MOST_DRAWN_DATASETS
    shown = [] if overall and study.side_by_side and len(done) > most else done[:most]
    found = [overall, *(list(_of_dataset(study, dataset)) for dataset in shown)]
    remarks = list(study.remarks(shown))
    if shown and (rest := len(done) - len(shown)):
        remarks.append(f"The tables give {counted(rest, f'more {study.unit}')}.")
    return [finding for finding in [*found, ["", sentences(*remarks)]] if any(finding)]


def _why_none(study: Outline) -> str:
    scored = {method for dataset in study.datasets for method in study.scored(dataset.name)}
    if scored.intersection(study.sound):
        return f"the {study.metric_word(study.headline)} is undefined. Set another rank_by"
    return "only leaky methods have results" if scored else "no method has finished a whole seed"


def _estimate(score: Score, form: Callable[[float], str]) -> str:
    if math.isnan(score.ci_low):
        return form(score.mean)
    return f"{form(score.mean)} (95% interval {form(score.ci_low)} to {form(score.ci_high)})"


def _across_datasets(study: Outline) -> Iterator[str]:
    if not (ranks := study.ranks(study.headline)):
        return
    best = ranks[0]
    level = [row.method for row in ranks if row.mean_rank == best.mean_rank]
    yield (
        f"Across {counted(best.datasets, study.unit)}, {listed(level)} "
        f"{'shared' if level[1:] else 'had'} the best mean rank by "
        f"{study.metric_word(study.headline)}: {best.mean_rank:.2f} among {len(ranks)} methods."
    )
    test = f"(Friedman's test, {p_equals(best.friedman_p)})"
    if not best.friedman_p < LEVEL:
        yield f"The ranks do not differ significantly {test}, so this order may be chance."
    else:
        reach = best.mean_rank + best.critical_difference
        close = [row.method for row in ranks[1:] if row.mean_rank <= reach]
        yield f"The ranks differ significantly {test}. By Nemenyi's test, {best.method} " + (
            f"cannot be told apart from {listed(close)}." if close else "is ahead of all others."
        )
    wins, ties, losses = (
        sum(getattr(row, column) for row in ranks) for column in ("wins", "ties", "losses")
    )
    yield sentences(
        f"Taking one {study.unit} and one rival at a time, {best.reference} was significantly "
        f"better in {counted(wins, 'comparison')}, worse in {losses:,}, and neither in {ties:,}.",
        _too_few_seeds(study, len(study.manifest.seeds), len(ranks)),
    )


def _too_few_seeds(study: Outline, seeds: int, methods: int) -> str:
    """Wilcoxon's least p-value is 2 / 2^seeds, and Holm multiplies it by the number of pairs."""
    if study.held_out or math.ldexp(math.comb(methods, 2), 1 - seeds) < LEVEL:
        return ""
    return f"With only {counted(seeds, 'seed')}, no pair could have differed significantly."


def _of_dataset(study: Outline, dataset: DatasetInfo) -> Iterator[str]:
    ranked = study.ranked(dataset.name, study.headline)
    best, level = ranked[0], study.leaders(dataset.name, study.headline)
    score = study.score(dataset.name, best, study.headline)
    value = _estimate(score, study.headline_text)
    measure = f"{'held-out' if study.held_out else 'mean'} {study.metric_word(study.headline)}"
    if level:
        extreme = "highest" if study.analysis[study.headline].best == "high" else "lowest"
        leaders = f"{listed(map(study.called, level))} {'shared' if level[1:] else 'had'}"
        among = f"of {len(ranked)} methods"
        if corrected := _corrected(study, dataset):
            value = f"{study.headline_text(score.mean)}, or {corrected}"
        yield f"On {dataset.title}, {leaders} the {extreme} {measure} {among}: {value}."
        few = _too_few_seeds(study, score.seeds, len(ranked))
        yield sentences(*_against_rivals(study, dataset, best), few)
    else:
        yield f"On {dataset.title}, {study.called(best)} had a {measure} of {value}."

    yield from study.points(dataset, best)
    for topic in study.topics:
        yield sentences(*topic.points(dataset, best))
    yield sentences(*study.empty_panels(dataset))
    for method in [method for method in ranked if method in study.selecting][:1]:
        yield sentences(*_features(study, dataset, method))


def _corrected(study: Outline, dataset: DatasetInfo) -> str:
    """Nothing, where the choice was so clear that the figure would be the same."""
    for row in study.records("winner", dataset.name):
        if study.headline_text(row.corrected) != study.headline_text(row.mean):
            score = Score(row.corrected, ci_low=row.ci_low, ci_high=row.ci_high)
            return f"{_estimate(score, study.headline_text)} once corrected for picking the best"
    return ""


def _against_rivals(study: Outline, dataset: DatasetInfo, best: str) -> Iterator[str]:
    verdicts, name = study.verdicts(dataset.name, study.headline, best), study.called(best)
    if not verdicts:
        yield "No test was possible against the others."
    if best not in study.baselines:  # What it adds to them has a sentence, and a test, of its own.
        verdicts = {rival: one for rival, one in verdicts.items() if rival not in study.baselines}
    better, worse, tie, untested = (
        listed(study.called(rival) for rival, (verdict, _) in verdicts.items() if verdict == wanted)
        for wanted in ("better", "worse", "tie", "")
    )
    if better:
        yield f"The tests find {name} significantly better than {better}."
    if worse:
        yield f"Seed by seed, however, {name} was significantly worse than {worse}."
    if tie:
        yield (
            f"The tests do not find {name} significantly different from {tie}: this study cannot "
            "say which is better, nor that they are equal."
        )
    if untested:
        yield f"No test was possible against {untested}."


def _features(study: Outline, dataset: DatasetInfo, method: str) -> Iterator[str]:
    kept = study.score(dataset.name, method, "n_features").mean
    forced = study.forced[method]
    table, _ = frequencies(study, dataset.name, [method], _MOST_NAMED + len(forced))
    if not kept > 0 or table.empty:
        return
    shares = table[method].drop(forced, errors="ignore")
    chance = (kept - len(forced)) / max(len(dataset.features) - len(forced), 1)
    text = f"On average {method} kept {kept:,.1f} of {counted(len(dataset.features), 'feature')}"
    if forced:
        text += f", with {listed(forced)} always held"
    above = shares[(shares > chance) & ~np.isclose(shares, chance)]
    if often := listed(f"{name} ({percent(share, 0)})" for name, share in above.items()):
        level = "under 1%" if chance < 0.01 else percent(chance, 0)
        text += f", and most often {often}" if forced else f", most often {often}"
        text += f"; chance would give each {level}"
    yield f"{text}."
    if doubts := study.doubts(dataset, method):
        yield doubts
        return
    for row in study.records("stability", dataset.name, method):
        if math.isnan(row.stability):
            continue
        yield (
            f"Its selection stability is {row.stability:z.2f}, where 1 means the same subset "
            "every time and 0 random subsets."
        )
        if not row.ci_low > 0:
            yield "That is not clearly above 0, so these features may lead by luck."
        elif row.stability < _STABLE:
            yield "No single subset should be read as the right one."
