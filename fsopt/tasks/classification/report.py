"""What the report says of classes."""

from fsopt.results.report.topic import topics_in
from fsopt.results.report.words import percent
from fsopt.tasks.common.reporting.held_out import COMMON_TOPICS, HeldOutOutline


class Report(HeldOutOutline):
    topic_kinds = topics_in(COMMON_TOPICS, f"{__package__}.topics")
    expected = ("predictions", "feature_frequency", "groups", "final_models")
    skills = ("mcc", "auc")
    usual_text = staticmethod(percent)
