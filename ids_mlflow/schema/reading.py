"""Files and frames as chunks, under the names that a schema or a layout gives their columns."""

from collections.abc import Iterator

import pandas as pd

from ids_mlflow.datasets import kdd
from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.frame import frame_columns
from ids_mlflow.readers.reading import read_file
from ids_mlflow.schema.columns import column_key


def read_chunks(file: FlowFile, keep_blank: bool = False) -> Iterator[Chunk]:
    names = None
    for chunk in read_file(file):
        if not keep_blank:
            chunk.skip_blank_rows()
        if chunk.dialect.header is False and len(chunk) and not names:
            row = next(at for at in range(len(chunk)) if at not in chunk.faults)
            names = kdd.header_for([cells[row].as_py() or "" for cells in chunk.cells.values()])
            if not names:
                raise DataError(f"{file.name}: line 1 holds values; add a header with the names")
        yield chunk.renamed(names or [*chunk.names.values()], column_key)


def first_chunk(file: FlowFile) -> Chunk:
    """The first rows of a file, which must have some."""
    for chunk in read_chunks(file):
        if len(chunk):
            return chunk
    raise DataError(f"{file.name}: has a header but no rows")


def frame_chunk(frame: pd.DataFrame) -> Chunk:
    header, arrays = frame_columns(frame)
    if len(frame) and all(name.isdigit() for name in header):
        header = kdd.header_for([str(cell) for cell in frame.iloc[0]]) or header
    return Chunk.of("the input", header, arrays, column_key)
