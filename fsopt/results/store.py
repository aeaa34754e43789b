"""The job store: one SQLite file, which is also the lock on its results folder."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fsopt.errors import InputError
from fsopt.results.record import Record

STORE_FILE = "jobs.sqlite"

_ARRAYS = {item.name: item.metadata["dtype"] for item in fields(Record) if item.metadata}
_KEY = "series TEXT, kind TEXT, seed INTEGER, fold INTEGER"
_PRIMARY = "PRIMARY KEY (series, kind, seed, fold)"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS jobs ({_KEY}, seconds REAL, fitness REAL, evaluations INTEGER,
    details TEXT, {", ".join(f'"{name}" BLOB' for name in _ARRAYS)}, {_PRIMARY});
CREATE TABLE IF NOT EXISTS failures ({_KEY}, cause TEXT, {_PRIMARY});
"""


class Place(NamedTuple):
    """A job's identity.

    `kind` is "run"; "permutation", whose `seed` counts the shuffles from 1; or "final", the
    selection on all rows, whose seed and fold are 0.
    """

    series: str
    kind: str
    seed: int
    fold: int


Row = tuple[Any, ...]


def pack(record: Record) -> Row:
    """A record as the store keeps it, which is also the cheapest form for a worker to return."""
    arrays = (np.asarray(getattr(record, name), dtype).tobytes() for name, dtype in _ARRAYS.items())
    details = json.dumps(record.details) if record.details else ""
    return (record.seconds, float(record.fitness), int(record.evaluations), details, *arrays)


def _unpack(row: Row) -> Record:
    seconds, fitness, evaluations, details, *blobs = row
    arrays = zip(_ARRAYS.items(), blobs, strict=True)
    return Record(
        seconds=seconds,
        fitness=np.nan if fitness is None else fitness,  # SQLite stores NaN as NULL
        evaluations=evaluations,
        details=json.loads(details) if details else {},
        **{name: np.frombuffer(blob, dtype) for (name, dtype), blob in arrays},
    )


class Store:
    def __init__(self, folder: Path) -> None:
        path = folder / STORE_FILE
        self._db = sqlite3.connect(path, timeout=0.5)
        try:
            # The exclusive lock lasts until the process ends, however it ends. It also lets the
            # write-ahead log work without shared memory, as network file systems need.
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                f"PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; {_SCHEMA} COMMIT;"
            )
        except sqlite3.DatabaseError as error:
            self._db.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(
                    f"{folder} is in use by another run. Wait for it, or choose another folder "
                    "with -o."
                ) from None
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise InputError(
                    f"{path} is damaged. Restore it from a copy, or move it away to start again."
                ) from None
            raise

    def close(self) -> None:
        self._db.close()

    def save(self, outcomes: Iterable[tuple[Place, Row | str]]) -> None:
        """Keep packed records, and the causes of failures, all or none."""
        with self._db:
            for place, outcome in outcomes:
                table = "failures" if isinstance(outcome, str) else "jobs"
                row = (*place, outcome) if isinstance(outcome, str) else (*place, *outcome)
                marks = ", ".join("?" * len(row))
                self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", row)

    def finished(self, series: str, kind: str) -> Iterable[tuple[int, int]]:
        """The seed and fold of each finished job."""
        query = "SELECT seed, fold FROM jobs WHERE series = ? AND kind = ?"
        return self._db.execute(query, (series, kind))

    def records(self, series: str, kind: str = "run") -> Iterable[tuple[int, int, Record]]:
        """Seed, fold and record, in order. They may include seeds that an earlier spec named."""
        query = "SELECT * FROM jobs WHERE series = ? AND kind = ? ORDER BY seed, fold"
        return (
            (row[2], row[3], _unpack(row[4:])) for row in self._db.execute(query, (series, kind))
        )

    def failures(self) -> list[tuple[Place, str]]:
        """The jobs that failed in the latest run, with their causes."""
        rows = self._db.execute("SELECT * FROM failures ORDER BY series, kind, seed, fold")
        return [(Place(*row[:4]), row[4]) for row in rows]

    def forget_failures(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM failures")

    def forget_everything(self) -> None:
        self._db.executescript("DELETE FROM jobs; DELETE FROM failures; VACUUM;")
