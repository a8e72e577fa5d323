"""State and lines of output that change together, however the process ends.

The lines are saved with the state and then appended to the output. After a crash in between, the
output shows how many of them it got.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

from ids_mlflow._utils.output import is_standard_output, writable
from ids_mlflow.errors import StoreError


class Journal:
    def __init__(self, database: sqlite3.Connection, output: Path | IO[bytes]) -> None:
        self._database, self._output = database, output

    def read(self, prefix: str) -> list[bytes]:
        """In the order of their keys."""
        query = "SELECT value FROM state WHERE key GLOB ? ORDER BY key"
        return [value for (value,) in self._database.execute(query, [f"{prefix}*"])]

    def commit(
        self, state: Mapping[str, bytes], lines: bytes, obsolete: tuple[str, str] = ("", "")
    ) -> None:
        """`obsolete` is a range of keys to forget."""
        with self._database as database:
            database.executemany("REPLACE INTO state VALUES (?, ?)", state.items())
            database.execute("DELETE FROM state WHERE key > ? AND key <= ?", obsolete)
            if lines:
                path = self._output
                size = path.stat().st_size if isinstance(path, Path) and path.exists() else 0
                database.execute("INSERT INTO unsent VALUES (?, ?)", (size, lines))
        self.deliver()

    def deliver(self) -> None:
        for size, lines in self._database.execute("SELECT * FROM unsent").fetchall():
            if isinstance(self._output, Path):
                # Opened each time, so that the output can be rotated too.
                with writable(self._output, self._output, "a+b") as stream:
                    stream.seek(size)
                    stream.write(lines.removeprefix(stream.read(len(lines))))
            else:
                self._output.write(lines)
                self._output.flush()
            with self._database as database:
                database.execute("DELETE FROM unsent")


def is_stream(output: Path) -> bool:
    return is_standard_output(output) or (output.exists() and not output.is_file())


@contextmanager
def open_journal(state: Path | None, output: Path) -> Iterator[Journal]:
    """Without a file for it, the state lasts as long as the block."""
    with ExitStack() as stack:
        stream: IO[bytes]
        if is_standard_output(output):
            stream = stack.enter_context(open(1, "wb", closefd=False))
        else:
            stream = stack.enter_context(writable(output, output, "ab"))
        try:
            database = stack.enter_context(closing(sqlite3.connect(state or ":memory:", timeout=0)))
            database.executescript(
                """PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB);
                CREATE TABLE IF NOT EXISTS unsent (size INTEGER, lines BLOB);
                COMMIT;"""
            )
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise StoreError(f"another process is using {state}; give another output") from None
            raise StoreError(f"cannot use {state} ({error}); remove it to start over") from error
        journal = Journal(database, stream if is_stream(output) else output)
        journal.deliver()
        yield journal
