"""Fetch a file once, into the cache."""

import codecs
import gzip
import logging
import os
import zlib
from pathlib import Path
from typing import Any

from fsopt.datasets.cells.limits import MAX_BYTES
from fsopt.errors import InputError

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


class _NoTableError(OSError):
    """The server called its reply OK, and sent something else than the file."""


def _check_whole(file: str) -> None:
    """Keep a web page or a cut-off file out of the cache."""
    with open(file, "rb") as stream:
        is_packed = stream.read(2) == b"\x1f\x8b"
    with (gzip.open if is_packed else open)(file, "rb") as stream:
        start = stream.read(200).removeprefix(codecs.BOM_UTF8).lstrip()
        if not start:
            raise _NoTableError("the server sent an empty file")
        if start.startswith(b"<"):
            raise _NoTableError(
                "the server sent a web page in its place, which may ask for a browser"
            )
        while stream.read(2**24) and stream.tell() <= MAX_BYTES:
            pass


def _download(address: str, file: Path, if_absent: str) -> None:
    import pooch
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
            _check_whole(temporary)
        except _NoTableError as error:
            raise ValueError(str(error)) from error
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
        _download(address, file, if_absent)
    except _FinalError as error:
        raise InputError(str(error)) from error
    except (ValueError, OSError) as error:
        raise InputError(
            f"{file.name} could not be downloaded ({error}). Try again, or {by_hand}"
        ) from error
    return file
