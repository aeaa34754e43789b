"""Figures of one dataset's clusters."""

from collections.abc import Iterator
from typing import Any

from matplotlib.lines import Line2D

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.marks import (
    COLOURS,
    MARKERS,
    draw_bars,
    draw_points,
    drawn_methods,
    foremost,
)
from fsopt.results.report.figures.sheet import Drawing, Sheet
from fsopt.results.report.study import Study
from fsopt.results.report.words import percent, sentences

_MOST_FOLLOWED_UP, _MOST_FEATURES, _MOST_CLUSTER_KEYS = 4, 25, 30


def figures(study: Study, dataset: DatasetInfo) -> Iterator[Drawing]:
    ranked = study.ranked(dataset.name, study.headline)
    for method in foremost(drawn_methods(study, dataset), ranked, _MOST_FOLLOWED_UP):
        yield from _pca(study, dataset, method)
        yield from _relieff(study, dataset, method)


def _pca(study: Study, dataset: DatasetInfo, method: str) -> Iterator[Drawing]:
    rows = study.rows("pca", dataset.name, method)
    if rows.empty:
        return
    clusters = list(rows.groupby("cluster"))
    styles: list[dict[str, Any]] = [
        {"color": COLOURS[at % 10], "marker": MARKERS[(at + at // 10) % 10], "markersize": 3.5}
        for at in range(len(clusters))
    ]
    keys = [
        (Line2D([], [], linestyle="", **style), f"Cluster {cluster} (n = {len(members):,})")
        for (cluster, members), style in zip(clusters[:_MOST_CLUSTER_KEYS], styles, strict=False)
    ]
    x, y = (f"PC{n} ({percent(rows[f'pc{n}_share'].iloc[0], 0)} of variance)" for n in (1, 2))
    sheet = Sheet([dataset], [method], x=x, y=y, aspect=0.85, legend=keys)
    for (_, members), style in zip(clusters, styles, strict=True):
        first, second = members[["pc1", "pc2"]].to_numpy(float).T
        draw_points(sheet.panels[0], first, second, alpha=0.7, **style)
    caption = (
        "The best seed's clusters, on the principal components of the features that made them."
    )
    yield sheet.finish(
        study.stem("pca", dataset.name, method), "Clusters", caption, shows_subjects=True
    )


def _relieff(study: Study, dataset: DatasetInfo, method: str) -> Iterator[Drawing]:
    rows = study.rows("relieff", dataset.name, method)
    if rows.empty:
        return
    top = rows.nsmallest(_MOST_FEATURES, "rank")
    sheet = Sheet(
        [dataset], [method], x="ReliefF weight", rows=list(top["feature"]), row_height=0.14
    )
    draw_bars(sheet.panels[0], 0, top["weight"].to_numpy(float))
    sheet.panels[0].set_xlim(None if top["weight"].min() < 0 else 0)
    caption = sentences(
        "How well each kept feature separates the clusters that it helped to make: descriptive.",
        f"The first {len(top)} of {len(rows):,}." if len(top) < len(rows) else "",
    )
    yield sheet.finish(study.stem("relieff", dataset.name, method), "ReliefF ranking", caption)
