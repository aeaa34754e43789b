"""fsopt predict."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fsopt.datasets.new_rows import read_new_rows
from fsopt.errors import InputError
from fsopt.results.files import csv_bytes, write_whole
from fsopt.runners.final_model import FinalModel
from fsopt.wording import counted

_HEADLINE = {"classification": "accuracy", "regression": "rmse", "clustering": "silhouette"}
_MOST_NAMED = 10


def open_model(folder: Path, method: str | None, dataset: str | None) -> FinalModel:
    """Says which model it is on standard error, so that standard output stays a table."""
    model = FinalModel.open(folder, method, dataset)
    card = model.card
    text = f"Model: {card.method} on {card.dataset}, with {counted(len(card.features), 'feature')}"
    if estimate := card.estimate.get(metric := _HEADLINE[card.task]):
        text += f"; {'nested ' * (card.task != 'clustering')}{metric} {estimate.mean:.3g}"
    print(f"{text}. For research use only.", file=sys.stderr)
    if model.drifted_rows:
        print(
            f"Warning: {model.drifted_rows:,} training rows are now predicted otherwise than in "
            "the run. For the very same model, install the library versions in manifest.json.",
            file=sys.stderr,
        )
    return model


def write_predictions(model: FinalModel, data: Path, output: Path | None) -> None:
    card = model.card
    if output and output.exists() and data.exists() and output.samefile(data):
        raise InputError(f"-o {output} would replace the data. Name another file.")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise InputError(f"-o {output} must be a file in a folder that exists.")
    rows = read_new_rows(data, card.features, card.levels, card.counts, card.layout)
    prediction = model.predict(rows.X)
    columns: dict[str, object] = {"sample": rows.samples}
    if ids := rows.ids:
        columns["id"] = [_id_text(value, ids.levels) for value in ids.values.tolist()]
    columns["cluster" if card.task == "clustering" else "predicted"] = prediction.values
    if (scores := prediction.scores) is not None:
        columns["score"] = scores[:, 1] if len(card.classes) == 2 else scores.max(axis=1)
    columns["outside_range"] = _named(prediction.outside, card.features)
    columns["imputed"] = _named(np.isnan(rows.X), card.features)
    if card.advice:
        columns["advice"] = [card.advice.get(value, "") for value in prediction.values]
    content = csv_bytes(pd.DataFrame(columns | {"dataset": card.dataset, "method": card.method}))
    if output:
        write_whole(output, content)
        print(f"Wrote {len(rows.X):,} predictions to {output}.", file=sys.stderr)
    else:
        sys.stdout.buffer.write(content)


def _id_text(value: float, levels: tuple[str, ...]) -> str:
    if np.isnan(value):
        return ""
    return levels[int(value)] if levels else f"{value:.15g}"


def _named(flags: np.ndarray, features: list[str]) -> list[str]:
    texts = [""] * len(flags)
    for row in np.flatnonzero(flags.any(axis=1)):
        found = np.flatnonzero(flags[row])
        more = f"; and {len(found) - _MOST_NAMED:,} more" * (len(found) > _MOST_NAMED)
        texts[row] = "; ".join(features[at] for at in found[:_MOST_NAMED]) + more
    return texts
