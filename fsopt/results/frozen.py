"""A final model that is scored as it stands."""

from dataclasses import replace

from fsopt.results.analysis import Analysis
from fsopt.results.metrics import PooledMetric


def for_frozen_model(analysis: Analysis) -> Analysis:
    """There is no search to measure, and nothing may be calibrated again."""
    metrics = tuple(metric for metric in analysis.metrics if isinstance(metric, PooledMetric))
    return replace(analysis, metrics=metrics, calibrate=lambda jobs, spec: jobs)
