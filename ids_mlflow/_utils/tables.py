"""Write tables as CSV in which text stays text, also in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ids_mlflow._utils.plaintext import FORMULA, for_spreadsheet


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([for_spreadsheet(cell) for cell in row] for row in rows)


def write_matrix(
    path: Path, corner: str, rows: Sequence[str], columns: Sequence[str], cells: np.ndarray
) -> None:
    body = ([name, *row] for name, row in zip(rows, cells.round(6).tolist(), strict=True))
    write_rows(path, [[corner, *columns], *body])


def write_columns(stream: IO[bytes], columns: Mapping[str, Any], header: bool = True) -> None:
    """Many rows, quickly."""
    arrays = {for_spreadsheet(name): _inert(pa.array(column)) for name, column in columns.items()}
    arrow_csv.write_csv(pa.table(arrays), stream, arrow_csv.WriteOptions(include_header=header))


def named(numbers: np.ndarray, names: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(numbers.astype(np.int32), list(names))


def _inert(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return _inert(array.dictionary).take(array.indices)
    is_text = array.type in (pa.string(), pa.large_string())
    if is_text and pc.match_substring_regex(array, FORMULA).true_count:
        return pc.replace_substring_regex(array, FORMULA, r"'\1", max_replacements=1)
    return array
