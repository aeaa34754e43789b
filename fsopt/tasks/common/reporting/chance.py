"""Whether a method's predictions beat having no model."""

import math
from collections.abc import Iterator

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.glossary import spelled_out
from fsopt.results.report.study import Study
from fsopt.results.report.words import number


def beats_chance(study: Study, dataset: DatasetInfo, method: str, metric: str) -> bool:
    return study.score(dataset.name, method, metric).ci_low > (study.analysis[metric].chance or 0)


def against_chance(
    study: Study, dataset: DatasetInfo, method: str, metric: str, baseline: str
) -> Iterator[str]:
    beats = beats_chance(study, dataset, method, metric)
    if dataset.studies:
        baseline = "knowing the study alone"
    name, score = study.metric_word(metric), study.score(dataset.name, method, metric)
    if metric != study.headline:
        name = spelled_out(study.analysis[metric])
    subject = f"The {name} of {study.called(method)}"
    if math.isnan(score.mean):
        yield f"{subject} is undefined, so nothing shows that it beats {baseline}."
    elif math.isnan(score.ci_low):
        yield f"{subject} is {number(score.mean)}, with too few rows for an interval."
    else:
        if not beats:
            verdict = f"so by this interval nothing shows that it beats {baseline}"
        elif dataset.suspicions:
            verdict = "but the possible leak above could explain that"
        else:
            verdict = f"so by this interval it does better than {baseline}"
        chance = f"gives {study.analysis[metric].chance:g}, {verdict}."
        if metric == study.headline:  # The sentence before this one has the score.
            yield f"{baseline.capitalize()} {chance}"
        else:
            yield (
                f"{subject} is {number(score.mean)} ({number(score.ci_low)} to "
                f"{number(score.ci_high)}), where {baseline} {chance}"
            )
        rivals = set(study.ranked(dataset.name, study.headline)).difference(study.baselines)
        rivals.add(method)
        clear = sum(beats_chance(study, dataset, rival, metric) for rival in rivals)
        if beats and 2 * clear <= len(rivals):
            yield f"Only {clear} of the {len(rivals)} methods did so, which luck may explain."
