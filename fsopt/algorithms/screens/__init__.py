"""Quick filters that narrow a wide table before any search, from training rows alone."""

from fsopt.algorithms.screens.base import Screen
from fsopt.settings import Registry

SCREENS: Registry[Screen] = Registry(
    __name__,
    {
        "variance": "variance:Variance",
        "anova": "anova:Anova",
        "score_test": "score_test:ScoreTest",
        "mutual_information": "information:MutualInformation",
        "relieff": "relieff:ReliefF",
        "mrmr": "information:MRMR",
        "differential_expression": "differential_expression:DifferentialExpression",
    },
)
