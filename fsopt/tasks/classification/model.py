"""A classification's final model."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from fsopt.algorithms.margins import decide
from fsopt.algorithms.reach import is_tie
from fsopt.results.model import Answers, LearntModel
from fsopt.tasks.classification.risks import Risks


def risk_columns(classes: Sequence[str], arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if "probabilities" not in arrays:
        return {}
    if len(classes) == 2:
        return {"probability": arrays["probabilities"][:, 1], "cut_off": arrays["cut_off"]}
    by_class = zip(classes, arrays["probabilities"].T, strict=True)
    return {f"probability_{name}": column for name, column in by_class}


class Classifier(LearntModel):
    @cached_property
    def risks(self) -> Risks | None:
        """None for a model that was not calibrated."""
        return Risks.from_arrays(self.arrays)

    def answers(self, Z: np.ndarray) -> Answers:
        outputs = self.model.outputs(Z)
        codes, scores = decide(outputs), self.model.scores(outputs)
        tied = is_tie(outputs, self.model.bounded)
        if not (risks := self.risks):
            return Answers(codes, scores, tied)
        further = risks.answers(self.model.logits(Z, outputs), codes)
        if len(self.card.classes) == 2:
            further["cut_off"] = np.broadcast_to(risks.cut_off, len(Z))
        # A tied vote still has a risk, and a threshold decides it.
        learner_decides = np.isnan(risks.cut[0]) and not risks.by_base_rates
        return Answers(further.pop("predicted"), scores, tied & learner_decides, further)

    def own_codes(self, Z: np.ndarray) -> np.ndarray:
        return decide(self.model.outputs(Z))

    def figures(self, further: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return risk_columns(self.card.classes, further)
