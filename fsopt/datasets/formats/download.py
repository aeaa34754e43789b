"""Fetch a file once, into the cache."""

import gzip
import logging
import os
import zlib
from pathlib import Path
from typing import Any

from fsopt.datasets.cells.limits import MAX_BYTES
from fsopt.errors import InputError, import_extra

ATTEMPTS = 3
TIMEOUT_SECONDS = 30


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "fsopt"
    return Path(os.environ.get("FSOPT_CACHE") or usual).expanduser()


class _FinalError(Exception):
    """A failure that no retry would mend. Pooch would retry an InputError, as any ValueError."""


class _Bar:
    """A Rich progress bar, in the shape that Pooch expects of tqdm."""

    def __init__(self, progress: Any, name: str) -> None:
        self.progress, self.name = progress, name
        self.task = progress.add_task(name, total=None)
        self.total = self.done = 0

    def update(self, size: int) -> None:
        self.done += size
        if max(self.total, self.done) > MAX_BYTES:
            raise _FinalError(f"{self.name} is larger than the limit of 1 GiB.")
        self.progress.update(self.task, completed=self.done, total=self.total or None)

    def reset(self) -> None:
        self.done = 0

    close = reset


def _check_whole(file: str, name: str) -> None:
    """Keep an error page or a cut-off file out of the cache, though the server called it OK."""
    with (gzip.open if name.endswith(".gz") else open)(file, "rb") as stream:
        start = stream.read(200).lstrip().lower()
        if not start or start.startswith((b"<!doctype", b"<html")):
            raise OSError("the server sent no table")
        while stream.read(2**24) and stream.tell() <= MAX_BYTES:
            pass


def _download(pooch: Any, address: str, file: Path, if_absent: str) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = TextColumn("Fetching {task.description}", markup=False), BarColumn(), DownloadColumn()

    def downloader(url: str, temporary: str, owner: Any) -> None:
        try:
            with Progress(*columns, console=console) as progress:
                bar = _Bar(progress, file.name)
                get = pooch.HTTPDownloader(bar, chunk_size=2**16, timeout=TIMEOUT_SECONDS)
                get(url, temporary, owner)
            _check_whole(temporary, file.name)
        except (OSError, EOFError, zlib.error) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == 404:
                raise _FinalError(f"There is nothing at {url}. {if_absent}") from error
            raise ValueError(f"HTTP {status}" if status else type(error).__name__) from error

    pooch.get_logger().setLevel(logging.WARNING)
    # Pooch writes to a temporary file, and renames it only when the downloader has returned.
    pooch.Pooch(
        file.parent, "", {file.name: None}, {file.name: address}, retry_if_failed=ATTEMPTS - 1
    ).fetch(file.name, downloader=downloader)


def fetch(address: str, file: Path, if_absent: str) -> Path:
    """Return `file`, first downloading it if need be. `if_absent` is the advice after a 404."""
    if file.is_file():
        return file
    by_hand = f"fetch {address} yourself and save it as {file}."
    try:
        pooch = import_extra("pooch", "genomics")
    except InputError as error:
        raise InputError(f"{error} Or {by_hand}") from error
    try:
        _download(pooch, address, file, if_absent)
    except _FinalError as error:
        raise InputError(str(error)) from error
    except (ValueError, OSError) as error:
        raise InputError(
            f"{file.name} could not be downloaded ({error}). Try again, or {by_hand}"
        ) from error
    return file
