"""The target's own test of each feature."""

import numpy as np

from fsopt.algorithms.screens.base import Screen
from fsopt.algorithms.targets import Target
from fsopt.algorithms.training import Training


class Anova(Screen):
    """The features with the highest ANOVA F statistic, or for survival, Cox's score statistic."""

    accepts = (Target,)

    def scores(self, training: Training) -> np.ndarray:
        return training.association()
