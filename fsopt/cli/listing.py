"""fsopt list."""

from collections.abc import Mapping
from typing import Any

from fsopt.algorithms.catalogue import REGISTRIES
from fsopt.algorithms.functions import SUITES, load_function
from fsopt.cli.console import print_table, say
from fsopt.datasets.builtin import BUILTINS
from fsopt.runners.spec_file import shipped_specs


def _entries(what: str) -> Mapping[str, Any]:
    others: dict[str, Mapping[str, Any]] = {"datasets": BUILTINS, "functions": SUITES}
    return shipped_specs() if what == "configs" else others.get(what) or REGISTRIES[what[:-1]]


def print_names(listings: list[str]) -> None:
    for what in listings:
        say(what, "bold")
        say(f"  {', '.join(_entries(what))}")
    say("For descriptions and parameters, run fsopt list with one of these headings.")


def print_listing(what: str) -> None:
    entries = _entries(what)
    if what == "functions":
        rows = [[name, load_function(name, 30).description] for name in SUITES["classic"]]
        rows += [
            [suite, f"The suite {names[0]} to {names[-1]}"] for suite, names in entries.items()
        ]
    elif what == "datasets":
        rows = [[name, builtin.description] for name, builtin in entries.items()]
    elif what == "configs":
        heads = {name: path.read_text("utf-8").partition("\n")[0] for name, path in entries.items()}
        rows = [[name, head.lstrip("# ")] for name, head in heads.items()]
    else:
        rows = [
            [name, _summary(kind), ", ".join(kind.model_fields)] for name, kind in entries.items()
        ]
    print_table(["name", "description", "parameters"][: len(rows[0])], rows, text_columns=3)


def _summary(kind: type) -> str:
    return (kind.__doc__ or "").strip().partition("\n")[0]
