"""Stream a table to the file that a user names, in the format of its suffix."""

import gzip
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import pandas as pd
import pyarrow as pa

from ids_mlflow._utils.tables import write_columns
from ids_mlflow.errors import DataError, SettingsError

_UNWRITTEN = {".json", ".tsv", ".xls", ".xlsx", ".xml", ".arff", ".feather", ".arrow"}
_UNWRITTEN |= {".zip", ".tar", ".bz2", ".xz", ".zst"}
Write = Callable[[pa.Table], object]


@contextmanager
def table_writer(path: Path) -> Iterator[Write]:
    """Takes tables of one schema. A regular file stays as it was unless the block succeeds."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in _UNWRITTEN:
        raise SettingsError(
            f"output: cannot write {suffix}; end the name in .csv, .jsonl, .parquet or .gz"
        )
    with ExitStack() as stack:
        stream = stack.enter_context(_opened(path))
        if name.endswith(".gz"):
            # The lowest level keeps up with scoring, and packs nearly as well.
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 1, stream, 0)))
        yield stack.enter_context(_FORMATS.get(suffix, _csv)(stream))


def reader_of(path: Path) -> Callable[[], pd.DataFrame]:
    """For reading a table of predictions back, as long as nothing has written over it."""
    path, written = path.absolute(), path.stat().st_mtime_ns

    def read() -> pd.DataFrame:
        if not path.exists() or path.stat().st_mtime_ns != written:
            raise DataError(f"{path} has changed since; give each call its own output")
        name, types = path.name.lower().removesuffix(".gz"), {"prediction": str}
        with pa.input_stream(path) as stream:
            if _FORMATS.get(Path(name).suffix) is _parquet:
                return pd.read_parquet(pa.BufferReader(stream.read()))
            if Path(name).suffix in _FORMATS:
                return pd.read_json(stream, lines=True, dtype=types)
            return pd.read_csv(stream, dtype=types)

    return read


def is_standard_output(path: Path) -> bool:
    with suppress(OSError):
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(1))
    return False


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if is_standard_output(path):  # opened anew, it would lose the place that `>>` gave it
        with open(1, "wb", closefd=False) as stream:
            yield stream
    elif path.exists() and not path.is_file():
        with writable(path, path, "wb") as stream:
            yield stream
    else:
        with _when_whole(path) as stream:
            yield stream


@contextmanager
def _when_whole(path: Path) -> Iterator[IO[bytes]]:
    real = Path(os.path.realpath(path))
    if real.exists() and not _replaceable(real):
        with writable(path, real, "r+b") as stream, tempfile.TemporaryFile() as whole:
            yield whole
            whole.seek(0)
            shutil.copyfileobj(whole, stream)
            stream.truncate()
        return
    partial = real.with_name(f".{real.name[:50]}.{os.getpid()}")
    try:
        with writable(path, partial, "wb") as stream:
            if real.exists():
                shutil.copymode(real, partial)
            yield stream
        partial.replace(real)
    finally:
        with suppress(OSError):
            partial.unlink()


def _replaceable(path: Path) -> bool:
    """Whether a new file can take its place, with no hard link or ownership lost."""
    stat = path.stat()
    ours = os.name != "posix" or (stat.st_uid, stat.st_gid) == (os.geteuid(), os.getegid())
    return stat.st_nlink == 1 and ours and os.access(path.parent, os.W_OK)


def writable(named: Path, path: Path, mode: str) -> IO[bytes]:
    try:
        return path.open(mode)
    except OSError as error:
        raise SettingsError(
            f"output: cannot write {named} ({error.strerror}); give a file in a folder that "
            "exists and is writable"
        ) from error


@contextmanager
def _csv(stream: IO[bytes]) -> Iterator[Write]:
    header = True

    def write(table: pa.Table) -> None:
        nonlocal header
        for batch in table.to_batches():
            write_columns(stream, dict(zip(batch.schema.names, batch.columns, strict=True)), header)
            header = False

    yield write


@contextmanager
def _json_lines(stream: IO[bytes]) -> Iterator[Write]:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode
    yield lambda table: stream.writelines(f"{encode(row)}\n".encode() for row in table.to_pylist())


@contextmanager
def _parquet(stream: IO[bytes]) -> Iterator[Write]:
    from pyarrow import parquet

    with ExitStack() as stack:
        writer: Any = None

        def write(table: pa.Table) -> None:
            nonlocal writer
            if writer is None:  # without Arrow's schema, names read back as text, not as categories
                writer = stack.enter_context(
                    parquet.ParquetWriter(stream, table.schema, store_schema=False)
                )
            writer.write_table(table)

        yield write


_FORMATS = {".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet, ".pq": _parquet}
