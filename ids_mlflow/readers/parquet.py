"""Read a Parquet file, with the columns that the `key=value` folders above it stand for."""

from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import unquote

import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk, check_width
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.nested import flat_arrays
from ids_mlflow.readers.words import plain_key

_CELLS_PER_CHUNK = 1 << 20
_UNSET = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: FlowFile) -> Iterator[Chunk]:
    from pyarrow import parquet

    with file.open() as stream:
        try:
            table = parquet.ParquetFile(stream, pre_buffer=False)
            width = table.metadata.num_columns
            check_width(file.name, width)
            own = {plain_key(name) for name in table.schema_arrow.names}
            partitions = [pair for pair in _partitions(file) if plain_key(pair[0]) not in own]
            for batch in table.iter_batches(_CELLS_PER_CHUNK // max(width, 1)):
                batch.validate(full=True)  # the reader takes any bytes for text
                columns = [*flat_arrays(zip(batch.schema.names, batch.columns, strict=True))]
                columns += [(name, pa.repeat(value, len(batch))) for name, value in partitions]
                yield Chunk.of(file.name, [n for n, _ in columns], [a for _, a in columns])
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            cause = " ".join(str(error).split())
            raise DataError(f"{file.name}: truncated or not Parquet ({cause})") from error


def _partitions(file: FlowFile) -> list[tuple[str, pa.Scalar]]:
    folders = (file.path.absolute() / (file.member or "")).parent.parts
    pairs = takewhile(lambda pair: pair[0] and pair[1], (f.partition("=") for f in folders[::-1]))
    return [
        (unquote(key), pa.scalar(None if value == _UNSET else unquote(value), pa.string()))
        for key, _, value in pairs
    ][::-1]
