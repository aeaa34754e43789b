"""From a `dataset:` mapping to the table that a task receives."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsopt.datasets.roles.build import give_roles
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.sources import read_sources
from fsopt.datasets.shaping.steps import by_subject, with_source_keys
from fsopt.datasets.shaping.symbols import with_probe_ids
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.table import Table, TargetHolds
from fsopt.errors import InputError
from fsopt.wording import quoted


def load_table(
    spec: DatasetSpec, holds: TargetHolds, folder: Path, covariates: Collection[str] = ()
) -> Table:
    """Paths are relative to `folder`. `covariates` are features that are never scaled as genes."""
    return build_table(read_sources(spec, folder), spec, holds, covariates)[0]


def _settled(spec: DatasetSpec, shaped: Shaped, holds: TargetHolds) -> DatasetSpec:
    """The spec with the keys that its sources supply."""
    has_no_use_for_time = holds in ("classes", "numbers")
    if has_no_use_for_time and any(one.time for one in (spec, *spec.sources)):
        raise InputError(
            "time: a follow-up time goes with `task: survival`, or with a clustering. Set that "
            "task, or remove `time:` and list its column under `drop:`."
        )
    spec = with_source_keys(spec, shaped)
    if has_no_use_for_time and (time := spec.time):
        drop = spec.drop if time in spec.keep else (*spec.drop, time)
        spec = spec.model_copy(update={"time": None, "drop": drop})
    if (holds == "events" or spec.time) and not (spec.time and spec.target):
        names = sorted(shaped.grid.annotations) or shaped.grid.names
        raise InputError(
            f"{'target' if spec.time else 'time'}: survival needs two columns of "
            f"{shaped.grid.origin}: `time:` for the length of follow-up, and `target:` for whether "
            f"it ended in the event. Name them from {quoted(names, 30)}."
        )
    return spec


def _shape_keys(shaped: Shaped, spec: DatasetSpec, subject: Part | None) -> dict[str, Any]:
    """What new rows need to be shaped alike. They are taken to be written as the first source."""
    own = spec.sources[0] if spec.sources else spec
    keys = own.model_dump(mode="json", include={"pivot"}, exclude_defaults=True)
    if shaped.block or own.block is False:
        keys["block"] = shaped.block or False
    if subject and (spec.per_subject or shaped.once):
        keys["groups"] = (own.groups or subject).model_dump()
    if spec.per_subject:
        wanted = {"per_subject", "positive", "classes", "categories"}
        keys |= spec.model_dump(mode="json", include=wanted, exclude_defaults=True)
        wanted = {"target", "time", "classes"}
        keys |= own.model_dump(mode="json", include=wanted, exclude_defaults=True)
        keys["categories"] = [*spec.categories, *sorted(shaped.declared.categorical)]
    return keys


def build_table(
    shaped: Shaped, spec: DatasetSpec, holds: TargetHolds, covariates: Collection[str] = ()
) -> tuple[Table, Part | None]:
    """All that follows the reading of the files. Also returns the `groups` that was found."""
    spec = with_probe_ids(_settled(spec, shaped, holds), shaped)
    # The rest of the spec finds a covariate by the name that it gave, which may be a probe's id.
    shown = {probe: name for probe, name in shaped.shown.items() if probe not in covariates}
    shaped, subject = by_subject(replace(shaped, shown=shown), spec)
    if spec.per_subject:
        spec = spec.model_copy(update={"groups": subject})
    table, found = give_roles(shaped, spec, holds, covariates)
    layout = table.layout.model_copy(update={"shape": _shape_keys(shaped, spec, subject)})
    return replace(table, layout=layout), subject if spec.per_subject else found
