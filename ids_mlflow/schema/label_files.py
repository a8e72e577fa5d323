"""A second file, with a label for each row of a table."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.schema.cells import Numbers
from ids_mlflow.schema.classes import ClassRules
from ids_mlflow.schema.label_columns import Choice, LabelCounts, candidates, choose_label, in_words
from ids_mlflow.schema.labels import tidy_label
from ids_mlflow.schema.names import ROW_NUMBER, by_name, says_benign
from ids_mlflow.schema.reading import read_chunks


def read_labels(file: FlowFile) -> tuple[list[str], np.ndarray]:
    """The labels, and which each row has. They are chosen as in a table, or are its last column."""
    chunks, counts = _chunks(file), LabelCounts()
    names = {key: name for chunk in chunks for key, name in chunk.names.items()}
    keys = candidates(names)
    for chunk in chunks:
        chunk.refuse_faults()
        counts.add(chunk, chunk.cells.keys() & keys)

    def cells(key: str) -> pa.Array:
        parts = (chunk.cells.get(key, pa.nulls(len(chunk))) for chunk in chunks)
        return pa.concat_arrays([part.cast(pa.large_string()) for part in parts])

    def labels(key: str, worded: bool) -> pd.Series:
        found = cells(key).fill_null("").to_pandas()
        tidy = {cell: tidy_label(cell) for cell in found.unique()}
        return found.map({k: in_words(names[key], v) if worded else v for k, v in tidy.items()})

    for key, name in names.items():
        is_number = key == "id" or by_name(name).why == ROW_NUMBER
        if is_number and (np.diff(Numbers.of(cells(key)).values) < 0).any():
            raise DataError(f"{file.name}: its rows are not in the order of {name!r}; sort them")
    choice = choose_label(counts, {key: names[key] for key in keys}, ClassRules())
    choice = choice or Choice([*names][-1])
    found = labels(choice.label, says_benign(names[choice.label]))
    if choice.flag:
        details = found.str.casefold().isin([*choice.vouched, *choice.mixed]) | (found == "")
        found = found.mask(details, labels(choice.flag, True))
    which, distinct = pd.factorize(found)
    return [*distinct], which


def _chunks(file: FlowFile) -> list[Chunk]:
    with file.open() as stream:
        first = stream.readline(1 << 16)
        if first.startswith(b"PAR1") or any(mark in first for mark in b",;\t"):
            return [*read_chunks(file, keep_blank=True)]
        lines = (first + stream.read()).decode("utf-8-sig", errors="replace").splitlines()
    cells = [line.strip('"') for line in lines]
    # A header is a first cell that does not occur again. The count of rows will confirm it.
    name = cells.pop(0) if len(cells) > 1 and cells.count(cells[0]) == 1 else "label"
    return [Chunk.of(file.name, [name], [pa.array(cells, pa.string())])]
