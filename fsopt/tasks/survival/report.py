"""What the report says of survival."""

from fsopt.results.report.topic import topics_in
from fsopt.tasks.common.reporting.held_out import COMMON_TOPICS, HeldOutOutline


class Report(HeldOutOutline):
    topic_kinds = topics_in(COMMON_TOPICS, f"{__package__}.topics")
    expected = ("predictions", "feature_frequency", "final_models")
    skills = ("c_index",)
