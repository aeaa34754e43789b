"""The usual screen for survival."""

from fsopt.algorithms.screens.anova import Anova


class ScoreTest(Anova):
    """The features with the highest score test: Cox's for survival, and otherwise as `anova`."""
