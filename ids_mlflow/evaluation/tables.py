"""Write tables as CSV in which text stays text, also in a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.plaintext import FORMULA, for_spreadsheet

_MAX_CSV_ROWS = 1_000_000  # about what a spreadsheet opens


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


def write_predictions(stem: Path, outcome: Outcome) -> None:
    columns: dict[str, Any] = {
        **outcome.details,
        "truth": named(outcome.y, outcome.classes),
        "prediction": named(outcome.predicted, outcome.classes),
    }
    if outcome.counts is not None:
        columns["flows"] = outcome.counts
    if outcome.attack_score is not None:
        columns["attack_score"] = outcome.attack_score
    if outcome.probabilities is not None:
        shares = zip(outcome.classes, outcome.probabilities.T, strict=False)
        columns |= {f"probability/{name}": column for name, column in shares}
    if len(outcome.y) > _MAX_CSV_ROWS:
        from pyarrow import parquet

        parquet.write_table(pa.table(columns), stem.with_suffix(".parquet"))
    else:
        with stem.with_suffix(".csv").open("wb") as stream:
            write_columns(stream, columns)


def _inert(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return _inert(array.dictionary).take(array.indices)
    is_text = array.type in (pa.string(), pa.large_string())
    if is_text and pc.match_substring_regex(array, FORMULA).true_count:
        return pc.replace_substring_regex(array, FORMULA, r"'\1", max_replacements=1)
    return array
