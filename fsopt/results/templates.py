"""The pages' templates, which treat all that is put into them as text."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


def template(package: str, path: str, **filters: Callable[..., Any]) -> Template:
    """`path` is a folder of the package, and a file in it."""
    folder, name = path.split("/")
    environment = Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(name)
