"""Files and frames as chunks, under the names that a schema or a layout gives their columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.frame import frame_columns
from ids_mlflow.readers.reading import read_file
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.context import Context
from ids_mlflow.schema.layout import header_for
from ids_mlflow.schema.schema import FLAG, LABEL, SECOND_LABEL, Schema

_UNSTATED = Schema()


def read_chunks(
    file: FlowFile, schema: Schema = _UNSTATED, keep_blank: bool = False
) -> Iterator[Chunk]:
    return named(read_file(file, schema.dialect), schema, keep_blank)


def named(chunks: Iterable[Chunk], schema: Schema, keep_blank: bool = False) -> Iterator[Chunk]:
    names = None
    for chunk in chunks:
        if not keep_blank:
            chunk.skip_blank_rows()
        if chunk.dialect.header is False and not names:
            unread = {*chunk.faults, *chunk.blank.tolist()}
            if (
                row := next((at for at in range(len(chunk)) if at not in unread), None)
            ) is not None:
                cells = [array[row].as_py() or "" for array in chunk.cells.values()]
                names = _names_for(chunk.source, cells, schema)
        yield chunk.renamed(names or [*chunk.names.values()], column_key)


def first_chunk(file: FlowFile, schema: Schema = _UNSTATED) -> Chunk:
    """The first rows of a file, which must have some."""
    for chunk in read_chunks(file, schema):
        if len(chunk):
            return chunk
    raise DataError(f"{file.name}: has no rows")


def is_unusual(schema: Schema) -> bool:
    return schema.decimal == "," or (schema.separator or ",") not in ",;|\t "


def as_usual(trained: Schema) -> Schema:
    return replace(trained, separator=None, decimal=None, header=trained.header or None)


def as_trained(file: FlowFile, trained: Schema) -> Schema:
    """How to read a file for a model: as its training files were, if that was unusual and fits."""
    usual = as_usual(trained)
    if not is_unusual(trained):
        return usual
    try:
        first_chunk(file, trained)
    except DataError:
        return usual
    return trained


def frame_chunk(frame: pd.DataFrame, schema: Schema = _UNSTATED) -> Chunk:
    """With a context, if the schema has one, that comes from the frame's own rows alone."""
    header, arrays = frame_columns(frame)
    if len(frame) and header and header == [*map(str, range(len(header)))]:
        header = _names_for("the input", [str(cell) for cell in frame.iloc[0]], schema)
    chunk = Chunk.of("the input", header, arrays, column_key)
    chunk.sparse, chunk.rows = bool(schema.sparse), np.arange(1, len(frame) + 1)
    return Context(schema).add(chunk)


def _names_for(source: str, row: Sequence[str], schema: Schema) -> list[str]:
    """For columns without a header: the schema's names, a layout's, or else their numbers."""
    labels = schema.keys(LABEL, FLAG, SECOND_LABEL)
    names = [*(schema.names or ())]
    for fitting in (names, [name for name in names if column_key(name) not in labels]):
        if len(fitting) == len(row) or (len(fitting) == len(row) - 1 and not row[-1].strip()):
            return fitting + [""] * (len(row) - len(fitting))
    if (listed := header_for(row)) or not names:
        return listed or [*map(str, range(len(row)))]
    raise DataError(
        f"{source} has no header and {len(row)} columns, and the schema has {len(names)} names; "
        "add a header, or correct `names`"
    )
