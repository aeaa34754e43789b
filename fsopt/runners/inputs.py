"""The user's files that a spec reads, which no output may replace."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fsopt.algorithms.plugins import Plugin
from fsopt.runners.spec_file import FILE_KEYS, LoadedSpec, shipped_specs


def input_files(loaded: LoadedSpec, plugins: Iterable[Plugin]) -> list[Path]:
    names = list(_paths(loaded.spec.model_dump(include={"dataset"})))
    names += [name.replace("\\", "/") for name in names]  # As written on Windows.
    names += [plugin.file for plugin in plugins if plugin.source is not None]
    files = [loaded.folder / os.path.expanduser(name) for name in names]
    if loaded.file and loaded.file not in shipped_specs().values():
        files.append(loaded.file)
    return [file for file in dict.fromkeys(files) if os.path.isfile(file)]


def _paths(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in FILE_KEYS if isinstance(node.get(key), str))
        node = list(node.values())
    if isinstance(node, list | tuple):
        for item in node:
            yield from _paths(item)
