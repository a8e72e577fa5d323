"""Read Zeek's TSV logs, whose `#` lines describe the rows after them and may come again."""

import re
from collections.abc import Iterator

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.header import Header
from ids_mlflow.readers.limits import MAX_UNSET_LENGTH
from ids_mlflow.readers.lines import Lines
from ids_mlflow.readers.text import parse_block

_DIRECTIVE = re.compile(
    rb"^#(separator|set_separator|empty_field|unset_field|path|open|close|fields|types)"
    rb"(?![a-z0-9_])(.*)\n",
    re.MULTILINE,
)
_STAND_IN = "\x1f"  # for a separator of several characters, which Arrow cannot split at


class ZeekParser:
    def __init__(self, source: str) -> None:
        self.line, self._source = 1, source
        self._stated: dict[bytes, bytes] = {}
        self._first: set[str] | None = None

    def parse(self, block: Lines) -> Iterator[Chunk]:
        described = block.text.startswith(b"#") or b"\n#" in block.text
        # Rows, then a directive's name and value, then rows again, and so on.
        parts = _DIRECTIVE.split(block.text) if described else [block.text]
        for at in range(0, len(parts), 3):
            if at:
                if parts[at - 2] == b"separator":  # a new log begins
                    self._stated.clear()
                self._stated[parts[at - 2]] = parts[at - 1].rstrip(b" ")
                self.line += 1
            rows = Lines(parts[at], True, block.truncated)
            if rows.text.strip() or rows.truncated or (block.last and self._first is None):
                header, separator = _header(self._source, self._stated)
                if separator != header.separator:
                    text = rows.text.replace(separator.encode(), _STAND_IN.encode())
                    rows = rows._replace(text=text)
                rows = rows._replace(truncated=block.truncated and at == len(parts) - 1)
                chunk, _, count = parse_block(self._source, header, rows, self.line)
                self._first = self._first or set(chunk.cells)
                chunk.sparse = self._first != set(chunk.cells)
                self.line += count
                yield chunk
            else:
                self.line += rows.text.count(b"\n")

    @property
    def header(self) -> bytes:
        """The directives in force, from which another parser can go on."""
        return b"".join(b"#%s%s\n" % pair for pair in self._stated.items())


def _header(source: str, stated: dict[bytes, bytes]) -> tuple[Header, str]:
    if b"fields" not in stated:
        raise DataError(f"{source}: a Zeek log without its #fields line")
    escaped = stated.get(b"separator", rb" \x09").decode()[1:]
    separator = re.sub(r"\\x([0-7][0-9a-fA-F])", lambda code: chr(int(code[1], 16)), escaped)
    if not separator or re.search(r"[\0\r\n]", separator):
        raise DataError(f"{source}: #separator {escaped!r} cannot separate cells")
    names = stated[b"fields"].decode().rstrip().split(separator)[1:]
    if not names:
        raise DataError(f"{source}: its #fields line is not separated by its #separator {escaped}")
    check_width(source, len(names))
    unset = tuple(
        stated[name].decode().removeprefix(separator) if name in stated else usual
        for name, usual in ((b"unset_field", "-"), (b"empty_field", "(empty)"))
    )
    if max(map(len, unset)) > MAX_UNSET_LENGTH:
        raise DataError(f"{source}: its #unset_field or #empty_field is damaged; mend the line")
    single = separator if len(separator.encode()) == 1 else _STAND_IN
    return Header(names, single, 0, quote="", unset=("", *unset)), separator
