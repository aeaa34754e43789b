"""fsopt predict."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fsopt.datasets.new_rows import read_new_rows
from fsopt.errors import InputError
from fsopt.results.files import csv_bytes, write_whole
from fsopt.results.folder import refuse_owned_path
from fsopt.results.model import FinalModel
from fsopt.runners.stored import open_model
from fsopt.tasks import load_task
from fsopt.wording import counted

_MOST_NAMED = 10
_OWN_HEADER = re.compile(
    rb"sample,(id,)?\w+,(score,)?(probability,cut_off,|lower,upper,)?"
    rb"(no_answer,)?outside_range,imputed,(advice,)?"
    rb"dataset,method\n"
)
_HEADER_BYTES = 1000


def announced_model(folder: Path, method: str | None, dataset: str | None) -> FinalModel:
    """Says which model it is on standard error, so that standard output stays a table."""
    model = open_model(folder, method, dataset)
    card = model.card
    text = f"Model: {card.method} on {card.dataset}, with {counted(len(card.features), 'feature')}"
    analysis = load_task(card.task).load_analysis()
    if estimate := card.estimate.get(analysis.headline):
        name = f"{'nested' if analysis.held_out else 'mean'} {analysis[analysis.headline].label}"
        text += f"; {name} {estimate.mean:.3g}"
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
    rows = read_new_rows(data, card.features, card.levels, card.counts, card.layout)
    for note in rows.notes:
        print(note, file=sys.stderr)
    prediction = model.predict(rows.X)
    columns: dict[str, object] = {"sample": rows.samples}
    if ids := rows.ids:
        columns["id"] = [_id_text(value, ids.levels) for value in ids.values.tolist()]
    columns[model.column] = prediction.values
    if (scores := prediction.scores) is not None:
        columns["score"] = scores[:, 1] if len(card.classes) == 2 else scores.max(axis=1)
    columns |= prediction.figures
    causes = zip(prediction.no_answer, _named(prediction.at_fault, card.features), strict=True)
    columns["no_answer"] = [f"{why}: {names}" if names else str(why) for why, names in causes]
    columns["outside_range"] = _named(prediction.outside, card.features)
    columns["imputed"] = _named(np.isnan(rows.X), card.features)
    if card.advice:
        columns["advice"] = [card.advice.get(value, "") for value in prediction.values]
    content = csv_bytes(pd.DataFrame(columns | {"dataset": card.dataset, "method": card.method}))
    if output:
        _refuse_loss(output, data, content.partition(b"\n")[0] + b"\n")
    if unanswered := sum(map(bool, prediction.no_answer)):
        print(
            f"The model has no answer for {counted(unanswered, 'row')}. The column no_answer "
            "says why.",
            file=sys.stderr,
        )
    if not output:
        sys.stdout.buffer.write(content)
        return
    try:
        write_whole(output, content)
    except OSError as error:
        raise InputError(f"-o {output} cannot be written: {error.strerror}.") from None
    print(f"Wrote {counted(len(rows.X), 'row')} to {output}.", file=sys.stderr)


def _refuse_loss(output: Path, data: Path, own_header: bytes) -> None:
    """Only an empty file, or an earlier output with no column added, may be replaced."""
    if output.exists() and data.exists() and output.samefile(data):
        raise InputError(f"-o {output} would replace the data. Name another file.")
    if not output.parent.is_dir() or (output.exists() and not output.is_file()):
        raise InputError(f"-o {output} must be a file in a folder that exists.")
    refuse_owned_path(output)
    if not output.exists():
        return
    try:
        with output.open("rb") as file:
            header = file.readline(_HEADER_BYTES + len(own_header))
    except OSError as error:
        raise InputError(f"-o {output} cannot be read: {error.strerror}.") from None
    if header not in (b"", own_header) and not _OWN_HEADER.fullmatch(header):
        raise InputError(
            f"-o {output} exists, and is not as fsopt predict wrote it. Name another file, or "
            "remove this one."
        )


def _id_text(value: float, levels: tuple[str, ...]) -> str:
    if np.isnan(value):
        return ""
    return levels[int(value)] if levels else f"{value:.15g}"


def _named(flags: np.ndarray, features: list[str]) -> list[str]:
    texts = [""] * len(flags)
    for row in np.flatnonzero(flags.any(axis=1)):
        found = np.flatnonzero(flags[row])
        more = f"; and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
        texts[row] = "; ".join(features[at] for at in found[:_MOST_NAMED]) + more
    return texts
