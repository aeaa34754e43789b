"""What the run found, in plain words. Every claim rests on a test or interval in the tables."""

import math
from collections.abc import Callable, Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.chance import against_chance
from fsopt.results.report.shapes import SOLVED, frequencies, shifted_pairs
from fsopt.results.report.study import MOST_DRAWN_DATASETS, Score, Study
from fsopt.results.report.words import counted, listed, number, p_equals, percent, sentences
from fsopt.results.statistics.adjust import LEVEL

_FEWEST_SEEDS_FOR_WILCOXON = 6
_MOST_DESCRIBED_FUNCTIONS = 3
_MUCH_WORSE = 1000


def findings(study: Study) -> list[list[str]]:
    """Paragraphs. Each opens with the sentence that matters most."""
    done = [dataset for dataset in study.datasets if study.ranked(dataset.name, study.headline)]
    if not done:
        leaky = any(study.scored(dataset.name) for dataset in study.datasets)
        why = "only leaky methods have results" if leaky else "no method has finished a whole seed"
        return [[f"There is no finding: {why}."]]
    overall = list(_across_datasets(study))
    most = _MOST_DESCRIBED_FUNCTIONS if study.task == "functions" else MOST_DRAWN_DATASETS
    shown = [] if overall and study.task == "functions" and len(done) > most else done[:most]
    paragraphs = [overall, *(list(_of_dataset(study, dataset)) for dataset in shown)]
    if shown and (rest := len(done) - len(shown)):
        paragraphs.append(["", f"The tables give {counted(rest, f'more {study.unit}')}."])
    if study.task == "functions":
        paragraphs.append(["", *_centre_bias(study)])
    return [paragraph for paragraph in paragraphs if any(paragraph)]


def estimate(score: Score, form: Callable[[float], str] = number) -> str:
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
        yield f"The ranks differ significantly {test}."
        yield f"By Nemenyi's test, {best.method} " + (
            f"cannot be told apart from {listed(close)}." if close else "is ahead of all others."
        )
    wins, ties, losses = (
        sum(getattr(row, column) for row in ranks) for column in ("wins", "ties", "losses")
    )
    yield (
        f"Taking one {study.unit} and one rival at a time, {best.reference} was significantly "
        f"better in {counted(wins, 'comparison')}, worse in {losses:,}, and neither in {ties:,}."
    )


def _of_dataset(study: Study, dataset: DatasetInfo) -> Iterator[str]:
    ranked = study.ranked(dataset.name, study.headline)
    best, level = ranked[0], study.leaders(dataset.name, study.headline)
    score = study.score(dataset.name, best, study.headline)
    value = estimate(score, percent if study.task == "classification" else number)
    measure = f"{'held-out' if study.supervised else 'mean'} {study.metric_word(study.headline)}"
    if level:
        extreme = "highest" if study.task == "classification" else "lowest"
        yield (
            f"On {dataset.name}, {listed(level)} {'shared' if level[1:] else 'had'} the {extreme} "
            f"{measure} of {len(ranked)} methods: {value}."
        )
        yield from _against_rivals(study, dataset, best)
    else:
        yield f"On {dataset.name}, {best} had a {measure} of {value}."

    if study.supervised:
        yield from against_chance(study, dataset, best)
    elif study.task == "clustering":
        yield from _clusters(study, dataset, best)
    elif dataset.minimum is not None:
        yield f"The known minimum is {number(dataset.minimum)}."
    if study.task != "functions" and best in study.selecting:
        yield from _features(study, dataset, best)


def _against_rivals(study: Study, dataset: DatasetInfo, best: str) -> Iterator[str]:
    verdicts = study.verdicts(dataset.name, study.headline, best)
    better, worse, tie, untested = (
        listed(rival for rival, (verdict, _) in verdicts.items() if verdict == wanted)
        for wanted in ("better", "worse", "tie", "")
    )
    if better:
        yield f"The tests find {best} significantly better than {better}."
    if worse:
        yield f"Seed by seed, however, {best} was significantly worse than {worse}."
    if tie:
        yield (
            f"The difference between {best} and {tie} is not significant: this study cannot say "
            "which is better, nor that they are equal."
        )
    if untested:
        yield f"No test was possible against {untested}."
    seeds = study.score(dataset.name, best, study.headline).seeds
    if study.supervised:
        yield "The best of several scores tends to flatter its method."
    elif seeds < _FEWEST_SEEDS_FOR_WILCOXON:
        yield f"With {counted(seeds, 'seed')}, no difference could have been significant."


def _features(study: Study, dataset: DatasetInfo, method: str) -> Iterator[str]:
    kept = study.score(dataset.name, method, "n_features").mean
    table, chance = frequencies(study, dataset.name, [method], 5)
    if math.isnan(kept) or table.empty:
        return
    text = f"On average {method} kept {kept:,.1f} of {counted(len(dataset.features), 'feature')}"
    above = table[method][table[method] > chance[0]]
    if often := listed(f"{name} ({percent(share, 0)})" for name, share in above.items()):
        text += f", most often {often}; chance would give each {percent(chance[0], 0)}"
    yield f"{text}."
    for row in study.records("stability", dataset.name, method):
        if not math.isnan(row.stability):
            yield sentences(
                f"Its selection stability is {row.stability:.2f}, where 1 means the same subset "
                "every time and 0 random subsets.",
                "No single subset should be read as the right one." * (row.stability < 0.4),
            )


def _clusters(study: Study, dataset: DatasetInfo, method: str) -> Iterator[str]:
    silhouette, agreement = (
        study.score(dataset.name, method, metric).mean for metric in ("silhouette", "agreement")
    )
    if not math.isnan(silhouette):
        yield f"The clusters of {method} have a silhouette of {silhouette:.2f} on its own features."
    if not math.isnan(agreement):
        yield f"Its seeds agree with an adjusted Rand index of {agreement:.2f} (1 is identical)."
    yield (
        "A search finds clusters even in noise, and more distinct ones when it picks the "
        "features, so only an outcome that it never saw can show that they matter."
    )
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
