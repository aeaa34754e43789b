"""From a `dataset:` mapping to the table that a task receives."""

from pathlib import Path

from fsopt.datasets.roles.build import give_roles
from fsopt.datasets.shaped import Shaped
from fsopt.datasets.shaping.sources import read_sources
from fsopt.datasets.shaping.steps import reshape
from fsopt.datasets.spec import DatasetSpec, Part
from fsopt.datasets.table import Table, TargetHolds


def load_table(spec: DatasetSpec, holds: TargetHolds, folder: Path) -> Table:
    """Paths are relative to `folder`."""
    return build_table(read_sources(spec, folder), spec, holds)[0]


def build_table(shaped: Shaped, spec: DatasetSpec, holds: TargetHolds) -> tuple[Table, Part | None]:
    """All that follows the reading of the files. Also returns the `groups` that was found."""
    if spec.sources:
        # Each source has put its own into columns that all share, which the defaults name.
        groups = False if spec.groups is False else None
        spec = spec.model_copy(update={"target": None, "groups": groups})
    # A source's positive class holds only if that class is still there.
    defaults = {key: value for key, value in shaped.declared.defaults.items() if key != "positive"}
    spec = spec.with_defaults(defaults)
    return give_roles(reshape(shaped, spec), spec, holds)
