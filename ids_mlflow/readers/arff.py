"""Read Weka's ARFF, by rewriting its rows as CSV."""

import re
from collections.abc import Iterator
from itertools import chain

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.header import Header
from ids_mlflow.readers.lines import Lines
from ids_mlflow.readers.text import read_rows

_QUOTED = rb"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_ATTRIBUTE = re.compile(rb"\s*@attribute\s+(%s|[^\s{'\"]+)" % _QUOTED, re.IGNORECASE)
# A quoted cell, a quote that nothing closes, or a comment.
_SPECIAL = re.compile(
    rb"(?<![^,\n])[ \t]*+(?:(%s)[ \t]*+|(['\"]).*)|(?<![^\s'\",])(%%).*" % _QUOTED
)


def read_arff(source: str, blocks: Iterator[Lines]) -> Iterator[Chunk]:
    head, names = next(blocks), []
    for number, line in enumerate(head.text.split(b"\n"), 1):
        if name := _ATTRIBUTE.match(line):
            names.append(_unquoted(name[1]).decode())
        elif names and line.partition(b"%")[0].strip().lower() == b"@data":
            check_width(source, len(names))
            body = head._replace(text=head.text.split(b"\n", number)[-1])
            rows = (_as_csv(source, block) for block in chain([body], blocks))
            return read_rows(source, Header(names, ",", number, comment="%"), rows)
    raise DataError(f"{source}: an ARFF file without its @data line; it may be truncated")


def _as_csv(source: str, block: Lines) -> Lines:
    text = block.text
    if text.startswith(b"{") or b"\n{" in text:
        raise DataError(f"{source}: sparse ARFF; write it in full, with Weka's SparseToNonSparse")
    if any(mark in text for mark in (b"'", b'"', b"%")):
        text = _SPECIAL.sub(_rewritten, text)
    return block._replace(text=text)


def _rewritten(match: re.Match[bytes]) -> bytes:
    if match[1]:
        return b'"%s"' % _unquoted(match[1]).replace(b'"', b'""')
    if match[2]:
        return b'"' + match[0].replace(b'"', b"")
    before = match.string[match.string.rfind(b"\n", 0, match.start()) + 1 : match.start()]
    return b"" if before.strip() else b"%"


def _unquoted(text: bytes) -> bytes:
    if text[:1] not in b"'\"":
        return text
    return re.sub(rb"\\(['\"\\%])", rb"\1", text[1:-1]) if b"\\" in text else text[1:-1]
