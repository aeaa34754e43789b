"""From a `dataset:` mapping to the table that a task receives."""

from pathlib import Path

from fsopt.datasets.roles.build import give_roles
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.sources import read_sources
from fsopt.datasets.shaping.steps import reshape
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.table import Table, TargetHolds
from fsopt.errors import InputError
from fsopt.wording import quoted


def load_table(spec: DatasetSpec, holds: TargetHolds, folder: Path) -> Table:
    """Paths are relative to `folder`."""
    return build_table(read_sources(spec, folder), spec, holds)[0]


def _settled(spec: DatasetSpec, shaped: Shaped, holds: TargetHolds) -> DatasetSpec:
    """The spec with the keys that its sources supply."""
    has_no_use_for_time = holds in ("classes", "numbers")
    if has_no_use_for_time and any(one.time for one in (spec, *spec.sources)):
        raise InputError(
            "time: a follow-up time goes with `task: survival`, or with a clustering. Set that "
            "task, or remove `time:` and list its column under `drop:`."
        )
    if spec.sources:
        # Each source has put its own into columns that all share, which the defaults name.
        groups = False if spec.groups is False else None
        own = {"sources": spec.entries, "target": None, "time": None, "groups": groups}
        spec = spec.model_copy(update=own)
    defaults = dict(shaped.declared.defaults)
    # A source's positive class holds only if that class is still there.
    defaults.pop("positive", None)
    if has_no_use_for_time and (time := defaults.pop("time", None)) and time not in spec.keep:
        spec = spec.model_copy(update={"drop": (*spec.drop, time)})
    spec = spec.with_defaults(defaults)
    if (holds == "events" or spec.time) and not (spec.time and spec.target):
        names = sorted(shaped.grid.annotations) or shaped.grid.names
        raise InputError(
            f"{'target' if spec.time else 'time'}: survival needs two columns of "
            f"{shaped.grid.origin}: `time:` for the length of follow-up, and `target:` for whether "
            f"it ended in the event. Name them from {quoted(names, 30)}."
        )
    return spec


def build_table(shaped: Shaped, spec: DatasetSpec, holds: TargetHolds) -> tuple[Table, Part | None]:
    """All that follows the reading of the files. Also returns the `groups` that was found."""
    spec = _settled(spec, shaped, holds)
    return give_roles(reshape(shaped, spec), spec, holds)
