"""A method's model for new rows, selected on every row of the table.

Its file holds a recipe and the selected columns, as JSON and plain arrays, and loading fits the
learner again. So any learner is stored without a pickle, and outlives library upgrades.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from fsopt.algorithms.catalogue import choose
from fsopt.algorithms.clustering import nearest_centre
from fsopt.algorithms.encoding import Encoder
from fsopt.algorithms.learners.base import decide
from fsopt.algorithms.pipeline import Trainer
from fsopt.algorithms.training import Training
from fsopt.errors import InputError, choices
from fsopt.results.folder import read_manifest, refuse_newer_format
from fsopt.results.manifest import FORMAT_VERSION, SIMULATED_SUFFIX, Task
from fsopt.runners.supervised import FINAL

MODELS = "models"


class Estimate(BaseModel):
    mean: float
    low: float | None
    high: float | None


class Card(BaseModel):
    """All that a model's file holds besides its arrays."""

    format_version: int = FORMAT_VERSION
    task: Task
    dataset: str
    method: str
    simulated: bool
    target: str
    classes: list[str]
    """For clustering, the cluster numbers."""
    features: list[str]
    levels: dict[int, tuple[str, ...]]
    counts: bool
    layout: dict[str, Any]
    learner: dict[str, Any] | None
    estimate: dict[str, Estimate]
    """What the whole method scored on held-out rows. The model's own fit would flatter it."""
    advice: dict[str, str]


@dataclass(frozen=True)
class Prediction:
    values: np.ndarray
    """Class names, cluster numbers as text, or regression estimates."""
    scores: np.ndarray | None
    """For classification, rows by classes, in [0, 1]. They rank, and are not calibrated."""
    outside: np.ndarray
    """Rows by features: True where a value lies outside the training range."""


def model_bytes(card: Card, **arrays: np.ndarray | None) -> bytes:
    buffer = io.BytesIO()
    given = {name: values for name, values in arrays.items() if values is not None}
    text = np.frombuffer(card.model_dump_json().encode(), np.uint8)
    np.savez(buffer, allow_pickle=False, card=text, **given)
    return buffer.getvalue()


class FinalModel:
    def __init__(self, path: Path) -> None:
        self.card, arrays = _read(path, with_arrays=True)
        X, card = arrays["X"], self.card
        self.low, self.high = np.fmin.reduce(X), np.fmax.reduce(X)
        self._categorical = np.isin(np.arange(X.shape[1]), list(card.levels))
        if card.learner is None:
            self._encoder, self._centres = Encoder(X, self._categorical), arrays["centres"]
        else:
            rows = Training(
                X=X,
                y=arrays["y"],
                n_classes=len(card.classes),
                categorical=self._categorical,
                groups=arrays.get("groups"),
            )
            # With no folder to look in, a card can name installed code only.
            learner = choose("classifier" if card.classes else "regressor", card.learner).value
            everything = np.ones(X.shape[1], dtype=bool)
            self._predictor = Trainer(rows, FINAL).fit(learner, everything, arrays.get("weights"))
        self.drifted_rows = int((~np.isclose(self._codes(X)[0], arrays["fitted"], 1e-6, 0)).sum())
        """Training rows predicted otherwise than in the run, as a library upgrade may cause."""

    @classmethod
    def open(cls, folder: Path, method: str | None = None, dataset: str | None = None) -> Self:
        """By default, the model of the spec's first method and dataset."""
        manifest = read_manifest(folder)
        paths = [folder / name for name in manifest.data_files if name.startswith(f"{MODELS}/")]
        cards = {path: _read(path, with_arrays=False)[0] for path in paths}
        if not cards:
            raise InputError(
                f"{folder} has no final model. Finish the run; test functions and leaky methods "
                "get none."
            )
        for key, wanted in ("dataset", dataset), ("method", method):
            names = list(dict.fromkeys(getattr(card, key) for card in cards.values()))
            spellings = {name: (None, name, name.removesuffix(SIMULATED_SUFFIX)) for name in names}
            matches = [name for name in names if wanted in spellings[name]]
            if not matches:
                raise InputError(
                    f"--{key}: no model is for {wanted!r}. {choices(str(wanted), names)}"
                )
            cards = {path: card for path, card in cards.items() if getattr(card, key) == matches[0]}
        return cls(next(iter(cards)))

    def predict(self, X: np.ndarray) -> Prediction:
        """X has the card's features, categories as codes and NaN where missing."""
        codes, scores = self._codes(X)
        values = np.array(self.card.classes)[codes.astype(int)] if self.card.classes else codes
        return Prediction(values, scores, ((self.low > X) | (self.high < X)) & ~self._categorical)

    def _codes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if self.card.learner is None:
            return nearest_centre(self._encoder(X), self._centres), None
        outputs = self._predictor.outputs(X)
        if not self.card.classes:
            return outputs[:, 0], None
        return decide(outputs), self._predictor.model.scores(outputs)


def _read(path: Path, with_arrays: bool) -> tuple[Card, dict[str, np.ndarray]]:
    try:
        with np.load(path, allow_pickle=False) as file:
            card = json.loads(file["card"].tobytes())
            refuse_newer_format(card["format_version"], path)
            return Card.model_validate(card), dict(file) if with_arrays else {}
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, ValidationError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is missing or damaged. Run the spec again to rebuild it."
        ) from None
