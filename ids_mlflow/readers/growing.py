"""Parse text that arrives a few lines at a time, or from the middle of a file."""

from dataclasses import replace

from ids_mlflow.readers.chunk import Chunk, Dialect
from ids_mlflow.readers.formats import format_of
from ids_mlflow.readers.header import find_header, has_a_row
from ids_mlflow.readers.json_lines import JsonParser
from ids_mlflow.readers.limits import MAX_LINE_BYTES
from ids_mlflow.readers.lines import Lines, line_too_long, read_lines
from ids_mlflow.readers.text import read_rows
from ids_mlflow.readers.zeek import ZeekParser

LINE_FORMATS = ("json", "text", "zeek")


def whole_lines(source: str, text: bytes, first: bool) -> bytes:
    """What can be parsed now. The `first` lines must reach to a row, which shows the header."""
    end = text.rfind(b"\n") + 1
    if len(text) - end > MAX_LINE_BYTES:
        raise line_too_long(source)
    return text[:end] if not first or has_a_row(text[:end]) else b""


class GrowingText:
    """`header`, `lines` and `rows` are all that another one needs to go on from here."""

    def __init__(
        self, source: str, dialect: Dialect, header: bytes = b"", lines: int = 0, rows: int = 0
    ) -> None:
        self.header, self.lines, self.rows = header, lines, rows
        self._source, self._dialect = source, dialect
        self._parser: JsonParser | ZeekParser | _TextParser | None = None

    def parse(self, whole_lines: bytes) -> list[Chunk]:
        text = b"".join(b.text for b in read_lines(self._source, iter([(whole_lines, False)])))
        if self._parser is None:
            # A log that was truncated goes on without a header, unless its writer starts afresh.
            header = self.header if self.lines or self._lacks_header(text) else b""
            self._parser = self._parser_for(header + text)
            self._parser.line = self.lines + 1 - header.count(b"\n")
            text = header + text
        chunks = [*self._parser.parse(Lines(text))]
        for chunk in chunks:
            chunk.rows += 0 if isinstance(self._parser, JsonParser) else self.rows
            self.rows += len(chunk)
        self.header, self.lines = getattr(self._parser, "header", b""), self._parser.line - 1
        return chunks

    def _lacks_header(self, text: bytes) -> bool:
        is_text = self.header and format_of(text, "") == "text"
        unstated = replace(self._dialect, header=None)
        return bool(is_text) and not find_header(self._source, text.decode(), unstated).named

    def _parser_for(self, text: bytes) -> "JsonParser | ZeekParser | _TextParser":
        match format_of(text, ""):
            case "json":
                return JsonParser(self._source)
            case "zeek":
                return ZeekParser(self._source)
        return _TextParser(self._source, text, self._dialect)


class _TextParser:
    def __init__(self, source: str, head: bytes, dialect: Dialect) -> None:
        self._source, self._found = source, find_header(source, head.decode(), dialect)
        self.line, self._to_skip = 1, self._found.lines
        self.header = b"".join(head.splitlines(keepends=True)[: self._to_skip])

    def parse(self, block: Lines) -> list[Chunk]:
        header = replace(self._found, lines=self.line - 1 + self._to_skip, units=False)
        # As if they were the last: an open quote must not hold back the lines after it.
        rows = Lines(block.text.split(b"\n", self._to_skip)[-1], last=True)
        self.line, self._to_skip = self.line + block.text.count(b"\n"), 0
        return [*read_rows(self._source, header, iter([rows]))]
