"""The methods paragraph, written from the manifest."""

from collections.abc import Iterator

from fsopt.results.report.outline import Outline
from fsopt.results.report.words import sentences
from fsopt.wording import counted, listed


def methods_text(study: Outline) -> list[str]:
    manifest = study.manifest
    described = [f"{method.label}: {method.description}" for method in manifest.methods]
    versions = ", ".join(f"{name} {version}" for name, version in manifest.libraries.items())
    return [
        sentences(*study.design(_runs(manifest.seeds))),
        sentences(*described),
        sentences(*study.analysed(), *_statistics(study)),
        sentences(*study.topic_methods()),
        f"Software installed: {versions}; on {manifest.platform}.",
    ]


def _runs(seeds: list[int]) -> str:
    consecutive = len(seeds) > 2 and seeds == list(range(seeds[0], seeds[0] + len(seeds)))
    which = f"{seeds[0]} to {seeds[-1]}" if consecutive else listed(map(str, seeds), 30)
    return f"{counted(len(seeds), 'seed')} ({which})"


def _statistics(study: Outline) -> Iterator[str]:
    def has(table: str) -> bool:
        return not study.rows(table).empty

    if has("comparisons"):
        yield (
            f"Methods were compared in pairs by {study.paired_test}. P-values are two-sided, "
            f"Holm-adjusted over the pairs of one {study.unit} and metric, and called significant "
            "below 0.05."
        )
    if has("ranks"):
        yield f"Across {study.unit}s, mean ranks were compared by Friedman's and Nemenyi's tests."
    if has("stability"):
        yield "Selection stability is Nogueira's measure."
    if has("permutation_tests"):
        yield (
            "The whole pipeline was rerun on shuffled labels "
            f"{counted(study.manifest.permutations, 'time')}, and set against the first seed."
        )
