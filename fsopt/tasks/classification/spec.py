"""The spec of a classification."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from fsopt.algorithms.catalogue import ClassifierChoice
from fsopt.algorithms.pipeline import Method
from fsopt.algorithms.targets import Classes
from fsopt.datasets.table import Table
from fsopt.errors import InputError
from fsopt.settings import Many
from fsopt.tasks.classification.job import ClassificationSource
from fsopt.tasks.classification.threshold import Aim, Rule, parsed
from fsopt.tasks.common.calibrated import CalibratedSpec
from fsopt.tasks.common.spec import Dataset, Fault
from fsopt.tasks.common.supervised import SupervisedEntry


class ClassificationEntry(SupervisedEntry):
    classifier: ClassifierChoice | None = None
    search_with: ClassifierChoice | None = None


class ClassificationSpec(CalibratedSpec):
    entry, learner_key = ClassificationEntry, "classifier"
    target_kind, source = Classes, ClassificationSource
    target_holds = "classes"

    classifier: Many[ClassifierChoice] = ()
    methods: Many[ClassificationEntry] = ()
    advice: dict[str, str] = Field(default_factory=dict)
    threshold: Annotated[Rule | None, BeforeValidator(parsed)] = None

    @model_validator(mode="after")
    def _threshold_has_risks(self) -> Self:
        if not self.calibrate and self.threshold not in (None, "learner"):
            raise Fault("it needs probabilities. Remove it, or calibrate: false", "threshold")
        return self

    def prepared(self, table: Table, methods: list[Method]) -> list[Dataset]:
        if isinstance(self.threshold, Aim) and len(table.classes) > 2:
            raise InputError(
                f"this threshold is for two classes, and {table.target} has {len(table.classes)}. "
                "Remove it, or merge classes with dataset.classes."
            )
        return [self._with_suited_losses(one) for one in super().prepared(table, methods)]

    def _with_suited_losses(self, dataset: Dataset) -> Dataset:
        """With a rare class, most subsets make the same errors: they never name it."""
        methods: Sequence[Any] = dataset.methods
        moves = self.calibrate and self.threshold != "learner"
        if not (moves and len(dataset.info.classes) == 2 and dataset.info.imbalanced):
            return dataset
        if not any(map(_counts_errors_by_default, methods)):
            return dataset
        dataset.info.notes.append(
            "As the classes are imbalanced, searches with no `fitness` of their own minimised "
            "1 - AUC in place of the error rate."
        )
        suited = [
            replace(one, search=one.search.model_copy(update={"fitness": "auc"}))
            if _counts_errors_by_default(one)
            else one
            for one in methods
        ]
        return replace(dataset, methods=suited)

    def target_of(self, table: Table) -> Classes:
        return Classes(np.asarray(table.y), len(table.classes))


def _counts_errors_by_default(method: Method) -> bool:
    search = method.search
    return "fitness" in method.reads - search.model_fields_set and not search.class_weight
