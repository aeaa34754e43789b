"""Figures that describe one dataset, and its clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from fsopt.results.manifest import DatasetInfo
from fsopt.results.report.figures.labels import minus
from fsopt.results.report.figures.marks import (
    COLOURS,
    MARKERS,
    colour_key,
    column_labels,
    draw_bars,
    draw_heat,
    drawn_methods,
    foremost,
)
from fsopt.results.report.figures.predictions import draw_points
from fsopt.results.report.figures.sheet import Drawing, Sheet
from fsopt.results.report.study import Study
from fsopt.results.report.words import percent, sentences

_MOST_FOLLOWED_UP, _MOST_FEATURES, _MOST_CLUSTER_KEYS = 4, 25, 30
_MOST_NUMBERED = 16


def figures(study: Study, dataset: DatasetInfo) -> Iterator[Drawing]:
    yield from _correlations(study, dataset)
    if study.task == "clustering":
        ranked = study.ranked(dataset.name, study.headline)
        for method in foremost(drawn_methods(study, dataset), ranked, _MOST_FOLLOWED_UP):
            yield from _pca(study, dataset, method)
            yield from _relieff(study, dataset, method)


def _correlations(study: Study, dataset: DatasetInfo) -> Iterator[Drawing]:
    rows = study.rows("correlations", dataset.name)
    if rows.empty:
        return
    r = rows.pivot(index="feature", columns="other", values="r")
    strength = r[dataset.target].drop(dataset.target).abs()
    names = [dataset.target, *strength.sort_values(ascending=False, kind="stable").index]
    values, wide = r.loc[names, names].to_numpy(float), len(names) > 6
    cell = (5 if wide else 1.9) / len(names)
    labels, angle, below = column_labels(names, cell)
    sheet = Sheet(
        [dataset], rows=names, wide=wide, row_height=min(cell, 0.35), below=below, right=0.6
    )
    texts = [
        ["" if np.isnan(v) else minus(f"{v:z.2f}") for v in line]
        for line in values[: len(names) * (len(names) <= _MOST_NUMBERED)]
    ]
    draw_heat(sheet.panels[0], values, texts, signed=True)
    sheet.panels[0].set_xticks(range(len(names)), labels, rotation=angle)
    colour_key(sheet, "r", {-1: minus("-1"), 0: "0", 1: "1"})
    caption = "Pearson's r on all rows: the target, then the features most correlated with it."
    yield sheet.finish(study.stem("correlations", dataset.name), "Correlations", caption)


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
    yield sheet.finish(study.stem("pca", dataset.name, method), "Clusters", caption)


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
        f"The first {len(top)} of {len(rows):,}." * (len(top) < len(rows)),
    )
    yield sheet.finish(study.stem("relieff", dataset.name, method), "ReliefF ranking", caption)
