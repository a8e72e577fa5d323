"""Read any supported file as chunks."""

from collections.abc import Iterator
from itertools import chain

from ids_mlflow.errors import DataError
from ids_mlflow.readers.arff import read_arff
from ids_mlflow.readers.capture import read_capture
from ids_mlflow.readers.chunk import Chunk, Dialect
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.formats import Format, format_of
from ids_mlflow.readers.json_lines import JsonParser
from ids_mlflow.readers.lines import Blocks, read_blocks, read_lines
from ids_mlflow.readers.parquet import read_parquet
from ids_mlflow.readers.text import read_text
from ids_mlflow.readers.xml import read_xml
from ids_mlflow.readers.zeek import ZeekParser


def read_file(file: FlowFile, dialect: Dialect = Dialect()) -> Iterator[Chunk]:
    """The dialect is for delimited text; the other formats state their own.

    A line of nothing but separators is a row and has a number, as in pandas.
    """
    kind, blocks = _opened(file)
    lines = read_lines(file.name, blocks)
    match kind:
        case "json":
            yield from chain.from_iterable(map(JsonParser(file.name).parse, lines))
        case "text":
            yield from _numbered(read_text(file.name, lines, dialect))
        case "zeek":
            yield from _numbered(chain.from_iterable(map(ZeekParser(file.name).parse, lines)))
        case "arff":
            yield from _numbered(read_arff(file.name, lines))
        case "xml":
            yield from _numbered(read_xml(file.name, blocks))
        case "parquet":
            yield from _numbered(read_parquet(file))
        case "capture":
            yield from _numbered(read_capture(file.name, blocks))
        case "tar":
            raise DataError(f"{file.name}: a tar archive; unpack it first")


def _opened(file: FlowFile) -> tuple[Format, Blocks]:
    blocks = read_blocks(file)
    first = next(blocks, (b"", False))
    return format_of(first[0], file.suffix), chain(iter([first]), blocks)


def _numbered(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    rows = 0
    for chunk in chunks:
        chunk.rows += rows
        rows += len(chunk)
        yield chunk
