"""Finds the parts that a folder holds, so that adding one takes one new file."""

import importlib
import pkgutil
from typing import Any


def listed_in(package: str, name: str) -> tuple[Any, ...]:
    """The items of each module's tuple of this name, where it has one."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    found = (importlib.import_module(f"{package}.{module.name}") for module in modules)
    return tuple(item for module in found for item in getattr(module, name, ()))
