"""The spec of a task that says how sure each prediction is."""

from dataclasses import replace

from fsopt.algorithms.pipeline import Method
from fsopt.datasets.table import Table
from fsopt.tasks.common.spec import Dataset
from fsopt.tasks.common.supervised import SupervisedSpec
from fsopt.tasks.common.supervised_job import SupervisedSource


class CalibratedSpec(SupervisedSpec):
    calibrate: bool = True

    def prepared(self, table: Table, methods: list[Method]) -> list[Dataset]:
        return [self._with_inner_folds(dataset) for dataset in super().prepared(table, methods)]

    def _with_inner_folds(self, dataset: Dataset) -> Dataset:
        """Cross-validation needs none, as the folds of a seed calibrate each other."""
        if not self.calibrate or dataset.info.validation == "folds":
            return dataset
        assert isinstance(dataset.source, SupervisedSource)
        source = replace(dataset.source, calibrates=True)
        return replace(dataset, source=source, validation=[*dataset.validation, "inner folds"])
