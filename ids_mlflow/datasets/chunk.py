"""Some rows of a file or data frame, as they were written, with their columns under keys."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow.datasets import kdd
from ids_mlflow.datasets.columns import column_key
from ids_mlflow.datasets.limits import MAX_COLUMNS
from ids_mlflow.errors import DataError


@dataclass
class Chunk:
    source: str
    cells: dict[str, pa.Array]
    names: dict[str, str]  # each key as the source spells it
    rows: np.ndarray  # each row's number in its source, from 1
    skipped: Counter[str] = field(default_factory=Counter)  # lines that were no rows, by reason
    passed_over: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    # By position, what is wrong with each line that could not be read. Its row is all null.
    faults: dict[int, str] = field(default_factory=dict)
    # The positions of the lines that hold nothing but separators.
    blank: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, key: str, row: int) -> str:
        return f"{self.source}, row {self.rows[row]}, column {self.names[key]!r}"

    def skip_blank_rows(self) -> None:
        if len(self.blank):
            kept = np.delete(np.arange(len(self)), self.blank)
            self.skipped["blank line"] += len(self.blank)
            self.cells = {key: array.take(kept) for key, array in self.cells.items()}
            self.faults = {int(kept.searchsorted(at)): why for at, why in self.faults.items()}
            self.rows, self.blank = self.rows[kept], self.blank[:0]

    def refuse_faults(self) -> None:
        for fault in self.faults.values():
            raise DataError(f"{self.source}, {fault}; mend the line, or copy the file again")

    @classmethod
    def of(cls, source: str, header: Sequence[str], arrays: Iterable[pa.Array]) -> "Chunk":
        check_width(source, len(header))
        chunk = cls(source, {}, {}, np.empty(0, int))
        for position, (name, array) in enumerate(zip(header, arrays, strict=True)):
            name = name.strip() if column_key(name) else f"Unnamed: {position}"
            key = column_key(name)
            if key not in chunk.cells:
                chunk.cells[key], chunk.names[key] = array, name
            elif _same(array, chunk.cells[key]):
                chunk.passed_over[f"{name} (again)"] = "a copy"
            else:
                raise DataError(
                    f"{source}: two columns are named {name!r} and their values differ; rename one"
                )
        chunk.rows = np.arange(1, len(next(iter(chunk.cells.values()), ())) + 1)
        return chunk

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Chunk":
        header = [str(name) for name in frame.columns]
        if len(frame) and all(name.isdigit() for name in header):
            header = kdd.header_for([str(cell) for cell in frame.iloc[0]]) or header
        return cls.of("the input", header, (_array(column) for _, column in frame.items()))


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{source}: {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def _array(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pa.array(column.to_numpy())
    array = pa.array(column.astype("string") if column.dtype == object else column)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _same(one: pa.Array, other: pa.Array) -> bool:
    return one.equals(other) or one.cast(pa.string()).equals(other.cast(pa.string()))
