"""What a source says of its own table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Series:
    """A GEO series, whose values may be in another file."""

    accession: str
    supplements: Sequence[str]


@dataclass(frozen=True)
class Declared:
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Spec keys that the source itself supplies."""
    categorical: frozenset[str] = frozenset()
    credit: str = ""
    series: Series | None = None
