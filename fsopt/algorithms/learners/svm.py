"""The support vector classifier: scikit-learn's to predict, a compiled one to score subsets."""

from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat

from fsopt.algorithms.learners.base import KERNEL_ROWS, Examples, Scorer
from fsopt.algorithms.learners.gaussian import kernel_width, kernel_widths
from fsopt.algorithms.learners.general import ScikitLearner


class SVM(ScikitLearner):
    """Support vector machine with a Gaussian kernel, one against one."""

    max_rows: ClassVar[int | None] = KERNEL_ROWS

    C: PositiveFloat = 1.0
    gamma: PositiveFloat | None = None
    """In exp(-gamma * squared distance). By default, one over the subset's total variance."""

    @property
    def _width(self) -> float | None:
        return self.gamma and 1 / self.gamma

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.svm import SVC

        width = kernel_width(self._width, examples.Z)
        return SVC(C=self.C, gamma=1 / width, break_ties=True)

    def margins(self, decisions: np.ndarray) -> np.ndarray:
        if decisions.shape[-1] == 1:
            return decisions
        return 2 * decisions / (decisions.shape[-1] - 1) - 1  # From the number of pairs won.

    def scorer(self, examples: Examples, edges: np.ndarray, seed: int) -> Scorer:
        from fsopt.algorithms.compiled.smo import SvmFolds

        folds = SvmFolds(examples.Z, examples.y, self.C * examples.weight_of_class, edges)
        variances = examples.Z.var(axis=0)

        def score(masks: np.ndarray, _: np.ndarray) -> np.ndarray:
            votes, confidence = folds(masks, kernel_widths(self._width, masks, variances))
            if examples.n_classes == 2:
                return confidence[..., 1:]
            # scikit-learn's rule: confidence breaks a tie of votes, and never outweighs one.
            return self.margins(votes + confidence / (3 * (np.abs(confidence) + 1)))

        return score
