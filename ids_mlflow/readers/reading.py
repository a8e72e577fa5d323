"""Read any supported file as chunks."""

from collections.abc import Iterator

import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, Dialect, check_width
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.text import read_text
from ids_mlflow.readers.xml import read_xml

_CELLS_PER_CHUNK = 1 << 20


def read_parquet(file: FlowFile) -> Iterator[Chunk]:
    from pyarrow import parquet

    with file.open() as stream:
        try:
            table = parquet.ParquetFile(stream, pre_buffer=False)
            names = [
                field.name for field in table.schema_arrow if not pa.types.is_nested(field.type)
            ]
            flat = set(names)
            check_width(file.name, len(names))
            for batch in table.iter_batches(_CELLS_PER_CHUNK // max(len(names), 1), columns=names):
                chunk = Chunk.of(file.name, batch.schema.names, batch.columns)
                chunk.passed_over |= {
                    n: "nested" for n in table.schema_arrow.names if n not in flat
                }
                yield chunk
        except pa.ArrowException as error:
            raise DataError(f"{file.name}: truncated or not Parquet ({error})") from error


_READERS = {".parquet": read_parquet, ".pq": read_parquet, ".xml": read_xml}


def read_file(file: FlowFile, dialect: Dialect = Dialect()) -> Iterator[Chunk]:
    """A line of nothing but separators is a row and has a number, as in pandas."""
    reader, rows = _READERS.get(file.suffix), 0
    for chunk in reader(file) if reader else read_text(file, dialect):
        chunk.rows += rows
        rows += len(chunk)
        yield chunk
