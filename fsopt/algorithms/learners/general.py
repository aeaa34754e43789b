"""Learners that are scikit-learn estimators underneath."""

import warnings
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fsopt.algorithms.learners.base import KERNEL_ROWS, Examples, Learner, Model, Scorer, margins_of
from fsopt.algorithms.learners.gaussian import kernel_width
from fsopt.settings import Many


class ScikitLearner(Learner):
    standardises_target: ClassVar[bool] = False

    def estimator(self, examples: Examples, seed: int) -> Any:
        raise NotImplementedError

    def margins(self, decisions: np.ndarray) -> np.ndarray:
        """Margins from the estimator's `decision_function`."""
        return decisions

    def scorer(self, examples: Examples, edges: np.ndarray, seed: int) -> Scorer:
        from sklearn import config_context

        # Encoded rows are finite, and the parameters do not change from one fit to the next.
        trusting = config_context(assume_finite=True, skip_parameter_validation=True)
        return trusting(super().scorer(examples, edges, seed))

    def fit(self, examples: Examples, seed: int) -> Model:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.validation import has_fit_parameter

        y = examples.y
        if examples.n_classes and (y == y[0]).all():
            return Model(lambda Z: np.tile(examples.targets[0], (len(Z), 1)), bounded=True)
        estimator, options = self.estimator(examples, seed), {}
        if examples.class_weights is not None and has_fit_parameter(estimator, "sample_weight"):
            options["sample_weight"] = examples.weight_of_row
        centre, spread = 0, 1
        if self.standardises_target and not examples.n_classes:
            centre, spread = y.mean(), y.std() or 1
            y = (y - centre) / spread
        with warnings.catch_warnings():
            # An iteration cap is a setting, and a search would warn of it thousands of times.
            warnings.simplefilter("ignore", ConvergenceWarning)
            estimator.fit(examples.Z, y, **options)
        if not examples.n_classes:
            return Model(lambda Z: centre + spread * estimator.predict(Z).reshape(-1, 1))
        # An SVC's probabilities can contradict its predictions; its decisions cannot.
        contradicts = getattr(estimator, "probability", False) is True
        bounded = not hasattr(estimator, "decision_function") or (
            hasattr(estimator, "predict_proba") and not contradicts
        )
        return Model(partial(self._classify, estimator, examples.n_classes, bounded), bounded)

    def _classify(self, estimator: Any, n_classes: int, bounded: bool, Z: np.ndarray) -> np.ndarray:
        """Margins for every class, also those that the training rows lacked."""
        if bounded:
            shares = np.zeros((len(Z), n_classes))
            if hasattr(estimator, "predict_proba"):
                shares[:, estimator.classes_] = estimator.predict_proba(Z)
            else:
                shares[np.arange(len(Z)), estimator.predict(Z)] = 1
            return margins_of(shares)
        known = self.margins(estimator.decision_function(Z).reshape(len(Z), -1))
        if len(estimator.classes_) == n_classes:
            return known
        known = np.hstack([-known, known]) if known.shape[1] == 1 else known
        margins = np.repeat(np.minimum(known.min(axis=1, keepdims=True), 0) - 1, n_classes, axis=1)
        margins[:, estimator.classes_] = known
        return margins


class MLP(ScikitLearner):
    """Multilayer perceptron; by default P1's back-propagation network of 10 hidden units."""

    standardises_target: ClassVar[bool] = True

    hidden: Many[PositiveInt] = Field((10,), min_length=1)
    activation: Literal["tanh", "logistic", "relu"] = "tanh"
    solver: Literal["lbfgs", "adam", "sgd"] = "lbfgs"
    l2: NonNegativeFloat = 1e-4
    iterations: PositiveInt = 200

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        return (MLPClassifier if examples.n_classes else MLPRegressor)(
            hidden_layer_sizes=self.hidden,
            activation=self.activation,
            solver=self.solver,
            alpha=self.l2,
            max_iter=self.iterations,
            random_state=seed,
        )


class Tree(ScikitLearner):
    """One decision tree (CART)."""

    max_depth: PositiveInt | None = None
    min_leaf: PositiveInt = 1

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if examples.n_classes else DecisionTreeRegressor
        return kind(max_depth=self.max_depth, min_samples_leaf=self.min_leaf, random_state=seed)


class RandomForest(Tree):
    """Random forest."""

    trees: PositiveInt = 100

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        return (RandomForestClassifier if examples.n_classes else RandomForestRegressor)(
            self.trees, max_depth=self.max_depth, min_samples_leaf=self.min_leaf, random_state=seed
        )


class AdaBoost(ScikitLearner):
    """AdaBoost on decision stumps (SAMME, which is AdaBoost.M1 for two classes)."""

    rounds: PositiveInt = 50

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.ensemble import AdaBoostClassifier

        return AdaBoostClassifier(n_estimators=self.rounds, random_state=seed)


class Logistic(ScikitLearner):
    """Logistic regression with an L2 penalty."""

    C: PositiveFloat = 1.0

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=self.C, max_iter=1000)


class SVR(ScikitLearner):
    """Support vector regression with a Gaussian kernel, on the standardised target."""

    max_rows: ClassVar[int | None] = KERNEL_ROWS
    standardises_target: ClassVar[bool] = True

    C: PositiveFloat = 1.0
    gamma: PositiveFloat | None = None
    epsilon: NonNegativeFloat = 0.1

    def estimator(self, examples: Examples, seed: int) -> Any:
        from sklearn import svm

        gamma = self.gamma or 1 / kernel_width(None, examples.Z)
        return svm.SVR(C=self.C, gamma=gamma, epsilon=self.epsilon)
