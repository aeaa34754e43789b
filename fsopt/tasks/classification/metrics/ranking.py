"""How well the scores rank the rows."""

import numpy as np

from fsopt.algorithms.measures import pairs_won
from fsopt.results.metrics import Tested
from fsopt.tasks.classification.metrics.confusion import averaged, counts, evenly, scored_classes
from fsopt.tasks.common.concordance import remaining, share_of_pairs


def _pairs(tested: Tested) -> np.ndarray:
    """By class and cell: pairs won, and pairs. Each set of comparable rows weighs the same."""
    actual, scores, comparable = tested["actual"], tested["scores"], tested.comparable
    classes = scores.shape[1]
    sums = np.zeros((2, classes, tested.cells))
    for code in scored_classes(classes):
        order, *terms, total = pairs_won(actual == code, scores[:, code], comparable)
        sums[:, code] = [np.bincount(tested.cell[order], t / total, tested.cells) for t in terms]
    return sums


METRICS = (
    share_of_pairs(
        name="auc",
        label="AUC",
        in_full="area under the ROC curve",
        meaning="How often a positive row is ranked above a negative one: 0.5 is chance.",
        shown="everywhere",
        sums=_pairs,
        value=lambda sums: averaged(sums[0], remaining(sums[1])),
        trials=(counts, lambda sums: evenly(sums[0])),
    ),
)
