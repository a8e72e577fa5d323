"""Follow a file, folder or glob as it grows and is rotated.

A file is known by its content, not by its name or inode. So it is the same file after it has been
renamed, copied or packed, and another one after it has been truncated.
"""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from io import BufferedReader, FileIO
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from ids_mlflow._utils.places import places
from ids_mlflow.errors import DataError
from ids_mlflow.readers.capture import END, START
from ids_mlflow.readers.chunk import Chunk, Dialect
from ids_mlflow.readers.files import (
    BLOCK_BYTES,
    files_under,
    flow_files,
    is_packed,
    natural_order,
    unpacking,
)
from ids_mlflow.readers.formats import format_of
from ids_mlflow.readers.growing import LINE_FORMATS, GrowingText, whole_lines
from ids_mlflow.readers.limits import MAX_LINE_BYTES
from ids_mlflow.readers.reading import read_file
from ids_mlflow.readers.selection import select, suffix_of

SETTLE = 5.0  # seconds without a change, after which a capture or packed file counts as whole
_RETRY = 10.0  # seconds before a file that was refused is tried again
_LINGER = 60.0  # seconds for which a file that was moved away may still be written to
_KEPT_OPEN = 64
_HEAD_BYTES, _TAIL_BYTES = 64 << 10, 256


@dataclass(frozen=True)
class Mark:
    """How far a file has been read, and what it is known by."""

    family: str  # the beginning of its name, which rotation keeps
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: float = field(default_factory=time.time)
    offset: int = 0  # in unpacked bytes
    head: bytes = b""
    tail: bytes = b""  # just before the offset
    header: bytes = b""
    lines: int = 0
    rows: int = 0
    until: int = 0  # of a capture, the millisecond of its last packet
    inode: int = 0
    read_at: str = ""  # the file's stamp when it was last read to its end


@dataclass
class Log:
    """A file on disk, under whatever name it has now."""

    path: Path
    name: str
    stat: os.stat_result
    named: bool = True  # by the user, so that it need not look like a table
    only_if_known: bool = False  # it lies beside the log, and may be that log's rotated copy
    handle: int | None = None  # through which it can be finished after it was moved away
    read_at: str = ""
    not_before: float = 0.0
    parser: tuple[str, int, GrowingText] | None = None  # with its mark's id and offset

    @property
    def stamp(self) -> str:
        return f"{self.stat.st_ino} {self.stat.st_size} {self.stat.st_mtime_ns}"

    def close(self) -> None:
        if self.handle is not None:
            os.close(self.handle)
        self.handle = self.parser = None


class _Written(FileIO):
    """A file less the zeros that lead it when its writer keeps its position past a truncation."""

    def __init__(self, handle: int) -> None:
        super().__init__(handle, closefd=False)
        self._start = super().seek(0)
        if self.read(4) == bytes(4):
            with suppress(AttributeError, OSError):  # not every system can jump a hole
                self._start = super().seek(0, os.SEEK_DATA)
            super().seek(self._start)
            while (block := self.read(_HEAD_BYTES)) and not block.lstrip(b"\0"):
                self._start += len(block)
            self._start += len(block) - len(block.lstrip(b"\0"))
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start


def is_one_file(place: str) -> bool:
    """It need not exist yet."""
    path = Path(place).expanduser()
    return path.is_file() or not (path.exists() or re.search(r"[*?[]", place))


class Follower:
    """Unless `patient`, files are taken as they are now. Those named after `own` are not read."""

    def __init__(
        self, where: str, marks: list[Mark], dialect: Dialect, own: Path, patient: bool = True
    ) -> None:
        self.skipped: dict[str, str] = {}  # by name, the files that are not read, or not all
        self.has_one_file = len(places(where)) == 1 and is_one_file(where)
        self._where, self._dialect, self._patient = where, dialect, patient
        self._own = own.parent.resolve() / own.name
        self._marks = {mark.id: mark for mark in sorted(marks, key=lambda mark: mark.created)}
        self._finished = {mark.read_at for mark in marks}
        self._since = min((mark.created for mark in marks), default=time.time())
        self._logs: dict[tuple[int, int], Log] = {}

    def changed(self) -> list[Log]:
        """The files that have something new, oldest first."""
        logs, now = dict[tuple[int, int], Log](), time.time()
        for found in chain.from_iterable(map(self._listed, places(self._where))):
            key = found.stat.st_dev, found.stat.st_ino
            log = logs.setdefault(key, self._logs.pop(key, found))
            log.path, log.name, log.stat = found.path, found.name, found.stat
            log.only_if_known &= found.only_if_known
        for key, log in self._logs.items():
            if log.handle is not None:
                log.stat = os.fstat(log.handle)
                if log.read_at != log.stamp or now - log.stat.st_ctime < _LINGER:
                    logs[key] = log
                else:
                    log.close()
        self._logs = logs
        by_age = sorted(logs.values(), key=lambda g: (g.stat.st_mtime_ns, natural_order(g.name)))
        for log in by_age[:-_KEPT_OPEN]:
            log.close()
        new = (g for g in by_age if g.stamp != g.read_at and g.stamp not in self._finished)
        return [log for log in new if now >= log.not_before]

    def read(self, log: Log) -> Iterator[tuple[list[Chunk], Mark, bool]]:
        """What is new, a block at a time: its chunks, the mark after them, and if they are first.

        A mark counts once the caller asks for more.
        """
        more = True
        while more:
            more = False
            with suppress(FileNotFoundError), self._opened(log) as (stream, packed):
                if packed and self._is_unsettled(log):
                    return
                head = stream.read(_HEAD_BYTES)
                is_lines = format_of(head, suffix_of(log.name)) in LINE_FORMATS
                is_lines &= log.path.suffix.lower() != ".zip"
                if not is_lines and self._is_unsettled(log):
                    return
                if (mark := self._mark_of(log, stream, head)) is None:
                    break
                read = partial(self._lines, packed) if is_lines else self._whole
                for chunks, after in read(log, stream, head, mark):
                    yield chunks, after, not mark.offset
                    mark = self._marks[after.id] = after
                    # It may have been truncated meanwhile, so it has to be recognised again.
                    if more := is_lines and not packed and not mark.read_at:
                        break
        log.read_at = log.stamp
        if len(self._logs) > _KEPT_OPEN and time.time() - log.stat.st_mtime > _LINGER:
            log.close()

    def refuse(self, log: Log, why: str) -> None:
        """Leave the file for now. Its mark stays, so nothing of it is lost."""
        log.close()
        log.read_at, log.not_before, self.skipped[log.name] = log.stamp, time.time() + _RETRY, why

    def retry(self) -> None:
        for log in self._logs.values():
            log.read_at = "" if log.not_before else log.read_at

    def close(self) -> None:
        for log in self._logs.values():
            log.close()

    def _listed(self, place: str) -> Iterator[Log]:
        path, named = Path(place).expanduser(), None
        if is_one_file(place):
            stem, files = path.name.partition(".")[0], {path.name: path}
            with suppress(OSError):
                files |= {p.name: p for p in path.parent.iterdir() if p.name.startswith(stem)}
        else:
            _, files, named = files_under(place)
        rotated = _rotated_names(path)
        for name, file in files.items():
            is_own = (
                file.name.startswith(self._own.name) and file.parent.resolve() == self._own.parent
            )
            with suppress(OSError):
                if file.is_file() and (file == path or not is_own):
                    log = Log(file, name, file.stat(), named is None or name in named)
                    if named is None and file != path:
                        is_new = rotated.fullmatch(name) and log.stat.st_mtime > self._since
                        log.only_if_known = not is_new
                    yield log

    def _is_unsettled(self, log: Log) -> bool:
        return self._patient and abs(time.time() - log.stat.st_mtime) < SETTLE

    @contextmanager
    def _opened(self, log: Log) -> Iterator[tuple[IO[bytes], bool]]:
        if log.handle is None:
            try:
                log.handle = os.open(log.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            except PermissionError as error:
                raise DataError(f"{log.name}: cannot be read ({error.strerror})") from error
        # Buffered anew each time, or bytes from before a truncation would be read again.
        with BufferedReader(_Written(log.handle)) as raw:
            packed = is_packed(raw.peek(10))
            with unpacking(log.path, raw) as stream:
                yield stream, packed

    def _mark_of(self, log: Log, stream: IO[bytes], head: bytes) -> Mark | None:
        """None if the file has nothing to be read, at least for now."""
        alike = [m for m in self._marks.values() if m.head[: len(head)] == head[: len(m.head)]]
        is_part = False
        for mark in sorted(alike, key=lambda mark: (mark.inode != log.stat.st_ino, -mark.offset)):
            stream.seek(mark.offset - len(mark.tail))
            if (tail := stream.read(len(mark.tail))) == mark.tail:
                return mark
            # A copy that is being made, or was made before the last lines came.
            is_part |= len(tail) < len(mark.tail) and mark.inode != log.stat.st_ino
        if is_part or log.only_if_known:
            return None
        self.skipped.pop(log.name, None)
        if why := select({log.name: lambda: head}, {log.name} if log.named else ()):
            self.skipped |= why
            return None
        family = re.split(r"[.\d]", log.path.name)[0]
        headers = (m.header for m in reversed(self._marks.values()) if m.family == family)
        return Mark(family, header=next(headers, b""))

    def _lines(
        self, packed: bool, log: Log, stream: IO[bytes], head: bytes, mark: Mark
    ) -> Iterator[tuple[list[Chunk], Mark]]:
        stream.seek(mark.offset)
        while True:
            block = stream.read(BLOCK_BYTES)
            at_end = len(block) < BLOCK_BYTES
            block += b"" if at_end else stream.readline(MAX_LINE_BYTES + 1)
            lines, chunks = whole_lines(log.name, block, first=not mark.offset), []
            if packed and at_end and (lines or mark.offset):
                lines = block  # no line end will come
            self.skipped.pop(log.name, None)
            if at_end := at_end or lines != block:
                if block[len(lines) :].strip():
                    self.skipped[log.name] = "its last line, which has no line end yet"
                if not (mark.offset or lines):
                    self.skipped[log.name] = "no whole row yet"
                    return
            if lines:
                if not log.parser or log.parser[:2] != (mark.id, mark.offset):
                    text = GrowingText(log.name, self._dialect, mark.header, mark.lines, mark.rows)
                else:
                    text = log.parser[2]
                chunks = text.parse(lines)
                mark = _moved(
                    mark, head, mark.offset + len(lines), mark.tail + lines[-_TAIL_BYTES:]
                )
                mark = replace(mark, header=text.header, lines=text.lines, rows=text.rows)
                log.parser = mark.id, mark.offset, text
            yield chunks, replace(mark, inode=log.stat.st_ino, read_at=log.stamp if at_end else "")
            if at_end:
                return

    def _whole(
        self, log: Log, stream: IO[bytes], head: bytes, mark: Mark
    ) -> Iterator[tuple[list[Chunk], Mark]]:
        """A format that can only be read from its beginning, less the flows that were read."""
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(size - _TAIL_BYTES, 0))
        whole = _moved(mark, head, size, stream.read(_TAIL_BYTES))
        if mark.offset != size:
            rows, until = 0, mark.until
            for chunk in (c for f in flow_files(log.path) for c in read_file(f, self._dialect)):
                old = np.arange(rows, rows := rows + len(chunk)) < mark.rows
                if chunk.exporter:
                    old |= chunk.cells[START].to_numpy() <= mark.until
                    until = int(chunk.cells[END].to_numpy().max(initial=until))
                chunk.drop(np.flatnonzero(old))
                begun = _moved(mark, head, max(mark.offset, 1), mark.tail or head[:1])
                yield [chunk], replace(begun, head=whole.head, rows=max(rows, mark.rows))
            # A capture that grows gives its flows in another order, so those go by their time.
            whole = replace(whole, rows=0 if until else rows, until=until)
        yield [], replace(whole, inode=log.stat.st_ino, read_at=log.stamp)


def _rotated_names(log: Path) -> re.Pattern[str]:
    """A number or date follows the name, or a date precedes the suffix: x-2.log is another log."""
    stem, suffix = re.escape(log.stem), re.escape(log.suffix)
    dated = rf"[._-]\d[\dT:._-]{{7,}}{suffix}"
    return re.compile(rf"{stem}({suffix}[.-]\d[\d_-]*|{dated})(\.(gz|bz2|xz|zstd?))?")


def _moved(mark: Mark, head: bytes, offset: int, tail: bytes) -> Mark:
    # Far enough to reach past a header, which many files share.
    telling = max(4096, sum(len(line) + 1 for line in head.split(b"\n", 20)[:20]))
    return replace(mark, offset=offset, head=head[: min(offset, telling)], tail=tail[-_TAIL_BYTES:])
