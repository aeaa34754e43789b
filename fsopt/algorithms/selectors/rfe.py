"""Recursive feature elimination (Guyon, Weston, Barnhill and Vapnik 2002)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.screens.base import highest
from fsopt.algorithms.selectors.base import Selection, SelectionTask, Selector, best_ranked
from fsopt.algorithms.selectors.importance import inner_test_rows, squared_weights


class RFE(Selector):
    """Recursive elimination by the weights of a linear SVM, or of ridge regression."""

    k: int | None = Field(None, ge=1)
    """How many features remain. By default inner cross-validation decides."""
    step: float = Field(0.2, gt=0, lt=1)
    """The share of the remaining features dropped in each round; at least one."""
    C: float = Field(1, gt=0)

    def select(self, task: SelectionTask) -> Selection:
        data = task.training
        encoder = Encoder(data.X, data.categorical)
        width, fewest = data.X.shape[1], max(int(task.required.sum()), 1)
        most = max(min(task.search.max_features or width, self.k or width, width), fewest)
        sizes = self.sizes(width, most)
        if self.k is None:
            smaller = self.sizes(most, fewest)[1:]
            losses = self._held_out_losses(task, encoder, sizes + smaller)[len(sizes) - 1 :]
            sizes += smaller[: np.flatnonzero(losses == losses.min())[-1]]
        *_, (ranking, _, _) = self.rounds(
            encoder.columns, encoder.owner, data.y, data.n_classes, task.required, sizes
        )
        return Selection(best_ranked(ranking, task))

    def sizes(self, first: int, last: int) -> list[int]:
        """The number of features in each round."""
        sizes = [first]
        while sizes[-1] > last:
            sizes.append(max(sizes[-1] - max(int(self.step * sizes[-1]), 1), last))
        return sizes

    def rounds(
        self,
        columns: np.ndarray,
        owner: np.ndarray,
        y: np.ndarray,
        n_classes: int,
        required: np.ndarray,
        sizes: list[int],
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Any]]:
        """For each size: the features left, best first; their columns; the model fitted on them."""
        from sklearn.linear_model import Ridge
        from sklearn.svm import LinearSVC

        ranking = np.arange(len(required))
        for size in sizes:
            left = np.sort(ranking[:size])
            used = np.flatnonzero(np.isin(owner, left))
            # One class alone has no margin to find. Ridge then gives every feature no weight.
            model = (
                LinearSVC(C=self.C, dual=False, random_state=0)
                if n_classes and np.ptp(y)
                else Ridge(alpha=1 / self.C)
            ).fit(columns[:, used], y)
            weight = squared_weights(model.coef_, owner[used])[left]
            ranking = left[highest(np.where(required[left], np.inf, weight), size)]
            yield ranking, used, model

    def _held_out_losses(
        self, task: SelectionTask, encoder: Encoder, sizes: list[int]
    ) -> np.ndarray:
        """Errors, or squared error, at each size. Each fold does its own eliminating."""
        data, losses = task.training, np.zeros(len(sizes))
        for test in inner_test_rows(task):
            fitted, held_out = encoder.columns[~test], encoder.columns[test]
            rounds = self.rounds(
                fitted, encoder.owner, data.y[~test], data.n_classes, task.required, sizes
            )
            for place, (_, used, model) in enumerate(rounds):
                residuals = model.predict(held_out[:, used]) - data.y[test]
                losses[place] += (
                    np.count_nonzero(residuals) if data.n_classes else residuals @ residuals
                )
        return losses
