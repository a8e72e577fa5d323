"""Read any supported file as chunks."""

from collections.abc import Iterator

import pyarrow as pa

from ids_mlflow.datasets.chunk import Chunk, check_width
from ids_mlflow.datasets.files import FlowFile
from ids_mlflow.datasets.text import read_text
from ids_mlflow.datasets.xml import read_xml
from ids_mlflow.errors import DataError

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


def read_chunks(file: FlowFile, keep_blank: bool = False) -> Iterator[Chunk]:
    """A line of nothing but separators has a row number, as in pandas, even if it is not kept."""
    rows = 0
    for chunk in _READERS.get(file.suffix, read_text)(file):
        chunk.rows += rows
        rows += len(chunk)
        if not keep_blank:
            chunk.skip_blank_rows()
        yield chunk


def first_chunk(file: FlowFile) -> Chunk:
    """The first rows of a file, which must have some."""
    for chunk in read_chunks(file):
        if len(chunk):
            return chunk
    raise DataError(f"{file.name}: has a header but no rows")
