"""Read standard input, or a named pipe."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, Dialect
from ids_mlflow.readers.files import BLOCK_BYTES, FlowFile, is_packed
from ids_mlflow.readers.formats import format_of
from ids_mlflow.readers.growing import LINE_FORMATS, GrowingText, whole_lines
from ids_mlflow.readers.reading import read_file

_NAME = "stdin"


def is_pipe(where: str) -> bool:
    with suppress(OSError):
        return where == "-" or Path(where).is_fifo() or Path(where).is_char_device()
    return False


@contextmanager
def as_file(where: str) -> Iterator[str]:
    """A pipe's content as a temporary file, since a file's beginning is read more than once."""
    if not is_pipe(where):
        yield where
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _NAME)
        with _opened(where) as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        yield str(path)


def read_pipe(where: str, dialect: Dialect, pause: float) -> Iterator[list[Chunk]]:
    """Lines as they come, and no chunks after each idle `pause`. Other formats once they end."""
    arrivals, parser, text = _arrivals(where, pause), GrowingText(_NAME, dialect), b""
    for part in arrivals:
        text += part
        if not parser.lines and (is_packed(text) or format_of(text, "") not in LINE_FORMATS):
            with tempfile.TemporaryDirectory() as folder:
                with Path(folder, _NAME).open("wb") as copy:
                    copy.write(text)
                    copy.writelines(arrivals)
                yield from ([chunk] for chunk in read_file(FlowFile(Path(folder, _NAME)), dialect))
            return
        lines = whole_lines(_NAME, text, first=not parser.lines)
        text = text[len(lines) :]
        yield parser.parse(lines) if lines else []
    if text.strip():
        yield parser.parse(text)


def _opened(where: str) -> FileIO:
    return FileIO(0, closefd=False) if where == "-" else FileIO(where)


def _arrivals(where: str, pause: float) -> Iterator[bytes]:
    """All that has come since the last time, which a thread gathers while that is scored."""
    parts: Queue[bytes | OSError] = Queue(64)

    def gather() -> None:
        try:
            with _opened(where) as pipe:
                while part := pipe.read(BLOCK_BYTES // 64):
                    parts.put(part)
            parts.put(b"")
        except OSError as error:
            parts.put(error)

    Thread(target=gather, daemon=True).start()
    found: list[bytes] = []
    while b"" not in found:
        found = []
        with suppress(Empty):
            while len(found) < 64 and b"" not in found:
                if isinstance(part := parts.get(not found, pause), OSError):
                    raise DataError(f"{where}: cannot be read ({part})")
                found.append(part)
        yield b"".join(found)
