"""The metric that one study ranks its methods by."""

from dataclasses import replace

from fsopt.results.analysis import Analysis
from fsopt.results.manifest import Manifest


def with_headline(analysis: Analysis, manifest: Manifest) -> Analysis:
    """The task's analysis, led by the study's own metric where it has one."""
    if not manifest.headline:
        return analysis
    metrics = tuple(
        replace(metric, shown="everywhere") if metric.name == manifest.headline else metric
        for metric in analysis.metrics
    )
    return replace(analysis, metrics=metrics, headline=manifest.headline)
