"""What the report says of estimates."""

from fsopt.results.report.topic import topics_in
from fsopt.tasks.common.reporting.held_out import COMMON_TOPICS, HeldOutOutline


class Report(HeldOutOutline):
    topic_kinds = topics_in(COMMON_TOPICS, f"{__package__}.topics")
    expected = ("predictions", "feature_frequency", "correlations", "final_models")
    skills, baseline = ("r2",), "predicting the mean"
