"""The spec of a classification."""

from typing import Annotated, Self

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
        return super().prepared(table, methods)

    def target_of(self, table: Table) -> Classes:
        return Classes(np.asarray(table.y), len(table.classes))
