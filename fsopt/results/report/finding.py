"""What the run found, in plain words. Every claim rests on a test or interval in the tables."""

import math
from collections.abc import Callable, Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.chance import against_chance, beats_chance
from fsopt.results.report.shapes import SOLVED, frequencies, shifted_pairs
from fsopt.results.report.study import MOST_DRAWN_DATASETS, Score, Study
from fsopt.results.report.words import listed, number, p_equals, percent, sentences
from fsopt.results.statistics.adjust import LEVEL
from fsopt.wording import counted

_STABLE = 0.4
_MOST_DESCRIBED_FUNCTIONS = 3
_MUCH_WORSE = 1000


def findings(study: Study) -> list[list[str]]:
    """Each is a headline, which may be empty, and then the points that qualify it."""
    done = [dataset for dataset in study.datasets if study.ranked(dataset.name, study.headline)]
    if not done:
        leaky = any(study.scored(dataset.name) for dataset in study.datasets)
        why = "only leaky methods have results" if leaky else "no method has finished a whole seed"
        return [[f"There is no finding: {why}."]]
    overall = list(_across_datasets(study))
    most = _MOST_DESCRIBED_FUNCTIONS if study.task == "functions" else MOST_DRAWN_DATASETS
    shown = [] if overall and study.task == "functions" and len(done) > most else done[:most]
    found = [overall, *(list(_of_dataset(study, dataset)) for dataset in shown)]
    remarks = list(_centre_bias(study)) if study.task == "functions" else []
    if study.supervised and any(study.leaders(d.name, study.headline) for d in shown):
        remarks.append("The best of several scores tends to flatter its method.")
    if shown and (rest := len(done) - len(shown)):
        remarks.append(f"The tables give {counted(rest, f'more {study.unit}')}.")
    return [finding for finding in [*found, ["", sentences(*remarks)]] if any(finding)]


def _called(method: str) -> str:
    """To say that a method is better than none would mislead."""
    return "plain k-means (none)" if method == "none" else method


def _estimate(score: Score, form: Callable[[float], str] = number) -> str:
    if math.isnan(score.ci_low):
        return form(score.mean)
    return f"{form(score.mean)} (95% interval {form(score.ci_low)} to {form(score.ci_high)})"


def _across_datasets(study: Study) -> Iterator[str]:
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


def _too_few_seeds(study: Study, seeds: int, methods: int) -> str:
    """Wilcoxon's least p-value is 2 / 2^seeds, and Holm multiplies it by the number of pairs."""
    if study.supervised or math.ldexp(math.comb(methods, 2), 1 - seeds) < LEVEL:
        return ""
    return f"With only {counted(seeds, 'seed')}, no pair could have differed significantly."


def _of_dataset(study: Study, dataset: DatasetInfo) -> Iterator[str]:
    ranked = study.ranked(dataset.name, study.headline)
    best, level = ranked[0], study.leaders(dataset.name, study.headline)
    score = study.score(dataset.name, best, study.headline)
    value = _estimate(score, percent if study.task == "classification" else number)
    measure = f"{'held-out' if study.supervised else 'mean'} {study.metric_word(study.headline)}"
    if level:
        extreme = "highest" if study.task == "classification" else "lowest"
        yield (
            f"On {dataset.name}, {listed(map(_called, level))} {'shared' if level[1:] else 'had'} "
            f"the {extreme} {measure} of {len(ranked)} methods: {value}."
        )
        few = _too_few_seeds(study, score.seeds, len(ranked))
        yield sentences(*_against_rivals(study, dataset, best), few)
    else:
        yield f"On {dataset.name}, {_called(best)} had a {measure} of {value}."

    if study.supervised:
        yield sentences(*against_chance(study, dataset, best))
    elif study.task == "clustering":
        yield sentences(*_clusters(study, dataset, best))
        yield sentences(*_outcomes(study, dataset, best))
    elif dataset.minimum is not None:
        yield f"The known minimum is {number(dataset.minimum)}."
    for method in [method for method in ranked if method in study.selecting][:1]:
        yield sentences(*_features(study, dataset, method))


def _against_rivals(study: Study, dataset: DatasetInfo, best: str) -> Iterator[str]:
    verdicts, name = study.verdicts(dataset.name, study.headline, best), _called(best)
    better, worse, tie, untested = (
        listed(_called(rival) for rival, (verdict, _) in verdicts.items() if verdict == wanted)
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
    if untested or not verdicts:
        yield f"No test was possible against {untested or 'the others'}."


def _features(study: Study, dataset: DatasetInfo, method: str) -> Iterator[str]:
    kept = study.score(dataset.name, method, "n_features").mean
    table, chance = frequencies(study, dataset.name, [method], 5)
    if math.isnan(kept) or table.empty:
        return
    text = f"On average {method} kept {kept:,.1f} of {counted(len(dataset.features), 'feature')}"
    above = table[method][table[method] > chance[0]]
    if often := listed(f"{name} ({percent(share, 0)})" for name, share in above.items()):
        level = "under 1%" if chance[0] < 0.01 else percent(chance[0], 0)
        text += f", most often {often}; chance would give each {level}"
    yield f"{text}."
    if study.supervised and not beats_chance(study, dataset, method):
        yield "As nothing shows that it predicts, these features may lead by luck."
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


def _clusters(study: Study, dataset: DatasetInfo, method: str) -> Iterator[str]:
    silhouette, agreement = (
        study.score(dataset.name, method, metric).mean for metric in ("silhouette", "agreement")
    )
    if not math.isnan(silhouette):
        yield f"The clusters of {_called(method)} have a silhouette of {silhouette:.2f}."
    if not math.isnan(agreement):
        yield f"Its seeds agree with an adjusted Rand index of {agreement:.2f} (1 is identical)."
    yield (
        "A search finds clusters even in noise, and more distinct ones when it picks the "
        "features, so only an outcome that it never saw can show that they matter."
    )


def _outcomes(study: Study, dataset: DatasetInfo, method: str) -> Iterator[str]:
    outcomes = {r.outcome: r.p_adjusted for r in study.records("outcomes", dataset.name, method)}
    if differ := [f"{name} ({p_equals(p)})" for name, p in outcomes.items() if p < LEVEL]:
        yield (
            f"Of {counted(len(outcomes), 'outcome')}, the best seed's clusters differ "
            f"significantly in {listed(differ)}, after Holm's adjustment."
        )
    elif outcomes:
        yield "No outcome differs significantly between the best seed's clusters."


def _centre_bias(study: Study) -> Iterator[str]:
    pairs = shifted_pairs(study)
    if not pairs:
        if any(dataset.name == f"classic_f{n}" for dataset in study.datasets for n in range(1, 14)):
            yield (
                "Many classic functions have their minimum at the centre of the box, which "
                "flatters methods that drift there. The suite named shifted checks for that."
            )
        return

    def hurt(method: str, pair: tuple[DatasetInfo, DatasetInfo]) -> bool:
        centred, shifted = (study.score(one.name, method, "error").median for one in pair)
        return shifted > max(_MUCH_WORSE * centred, SOLVED)

    counts = {method: sum(hurt(method, pair) for pair in pairs) for method in study.sound}
    worst = sorted(filter(counts.__getitem__, counts), key=lambda method: -counts[method])
    named = listed(f"{method} ({counts[method]} of {len(pairs)})" for method in worst)
    yield (
        f"Moving a function's minimum away from the centre made the median error over "
        f"{_MUCH_WORSE:,} times larger for {named or 'no method'}."
    )
    if named:
        yield "Such a method's results on centred functions will not carry over to other problems."
