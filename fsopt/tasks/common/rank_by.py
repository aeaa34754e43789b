"""Which metric ranks the methods of a held-out study."""

from collections.abc import Sequence

import numpy as np

from fsopt.errors import InputError, choices
from fsopt.tasks.common.spec import Dataset
from fsopt.tasks.common.supervised_job import SupervisedSource
from fsopt.tasks.common.task import Task


def metric_for_uneven_errors(datasets: Sequence[Dataset], seed: int) -> str:
    """In place of accuracy, which counts a miss and a false alarm alike."""
    # With under two subjects in a fold, AUC would rest on the few folds that have a pair.
    roomy = all(2 * len(d.info.folds) <= (d.info.subjects or d.info.rows) for d in datasets)
    return "auc" if roomy and all(has_pairs(dataset, seed) for dataset in datasets) else "mcc"


def checked_metric(given: str, datasets: Sequence[Dataset], seed: int, task: Task) -> str:
    metrics = {metric.name: metric for metric in task.load_analysis().compared}
    if (name := given.casefold()) not in metrics:
        raise InputError(
            f"rank_by: methods are not compared by {given!r}. {choices(name, metrics)}"
        )
    for dataset in datasets if getattr(metrics[name], "rows_per_term", 1) > 1 else ():
        if not has_pairs(dataset, seed):
            raise InputError(
                f"rank_by: {name} is undefined on {dataset.info.name}, as no test fold holds rows "
                f"that differ in {dataset.info.target}. Use fewer folds, or another metric."
            )
    return name


def has_pairs(dataset: Dataset, seed: int) -> bool:
    """Whether some test fold holds two rows of one study that differ in their target."""
    source = dataset.source
    assert isinstance(source, SupervisedSource)
    data = source.data
    studies = np.zeros(len(data.X)) if data.studies is None else data.studies
    tests = (source.test_rows(data, "run", seed, fold) for fold in dataset.info.folds)
    return any(
        data.target.rows(test & (studies == study)).varies
        for test in tests
        for study in np.unique(studies[test])
    )
