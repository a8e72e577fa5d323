"""Cut text into lines, and tell which of them belong together as one CSV record."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import NamedTuple, cast

from ids_mlflow.errors import DataError
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_LINE_BYTES, MAX_LINES_PER_RECORD

Blocks = Iterator[tuple[bytes, bool]]


class Lines(NamedTuple):
    text: bytes  # valid UTF-8, each line with its Unix line end
    last: bool = False
    truncated: bool = False  # the file breaks off in the line after these


class Record(NamedTuple):
    start: int
    stop: int
    unclosed: bool = False  # a single line, whose quote nothing closes


def read_lines(source: str, blocks: Blocks) -> Iterator[Lines]:
    rest, truncated = b"", False
    for block, truncated in blocks:  # noqa: B007
        block = rest + block
        if b"\r" in block:
            # A final CR waits for the LF that may open the next block.
            whole = len(block) - block.endswith(b"\r")
            block = block[:whole].replace(b"\r\n", b"\n").replace(b"\r", b"\n") + block[whole:]
        end = block.rfind(b"\n") + 1
        if (block.find(b"\n") if end else len(block)) > MAX_LINE_BYTES:
            raise line_too_long(source)
        rest = block[end:]
        if end:
            yield Lines(_valid(block[:end]))
    rest = _valid(rest.removesuffix(b"\r")) + b"\n" if rest and not truncated else b""
    yield Lines(rest, True, truncated)


def line_too_long(source: str) -> DataError:
    return DataError(f"{source}: a line is longer than {MAX_LINE_BYTES >> 20} MB, the limit")


def records(
    lines: list[str], separator: str, quote: str, width: int | None = None, last: bool = True
) -> Iterator[Record]:
    """The records among the lines. Unless `last`, they end where only later lines can decide.

    A quote that is open at the end of a line joins the next lines to it only if they then make a
    well-formed record, and are not rows by themselves. So a stray quote spoils one line.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    start = 0
    while start < len(lines):
        record = Record(start, start + 1)
        if is_open(lines[start], separator, quote):
            ahead = range(start, min(start + MAX_LINES_PER_RECORD, len(lines)))
            reader = csv.reader(
                (lines[at] for at in ahead), delimiter=separator, quotechar=quote, strict=True
            )
            try:
                cells = len(next(reader))
            except csv.Error:
                if not last and start + reader.line_num == len(lines):
                    return
                cells = 0
            stop = start + reader.line_num
            rows = sum(line.count(separator) + 1 == cells for line in lines[start:stop])
            joins = cells and cells == (width or cells) and rows < 2
            record = Record(start, stop) if joins else Record(start, start + 1, unclosed=True)
        if lines[start]:
            yield record
        start = record.stop


def is_open(line: str, separator: str, quote: str) -> bool:
    """Whether the line ends within a quoted cell."""
    if not quote or quote not in line:
        return False
    reader = csv.reader([line, ""], delimiter=separator, quotechar=quote)
    with suppress(csv.Error):  # a cell past the limit
        next(reader)
    return reader.line_num > 1


def read_blocks(file: FlowFile) -> Blocks:
    """The file's bytes, and whether they break off there, as a half-written .gz does."""
    done = 0
    try:
        for block in file.blocks():
            done += len(block)
            yield block, False
    except DataError as error:
        if not isinstance(error.__cause__, EOFError):
            raise
        # The read that failed took with it what it had unpacked.
        tail = bytearray()
        with file.open() as stream, suppress(EOFError):
            stream.seek(done)
            while part := cast(BufferedIOBase, stream).read1():
                tail += part
        if not done and tail.count(b"\n") < 2:
            raise
        yield bytes(tail), True


def _valid(block: bytes) -> bytes:
    return block if block.isascii() else block.decode("utf-8-sig", errors="replace").encode()
