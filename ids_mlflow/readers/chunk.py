"""Some rows of a file or a data frame, as they were written, with their columns under keys."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ids_mlflow.errors import DataError
from ids_mlflow.readers.limits import MAX_COLUMNS
from ids_mlflow.readers.words import plain_key


@dataclass(frozen=True)
class Dialect:
    """How a delimited text file is written. What is None is found from the file."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None  # without one, the columns are named 0, 1, 2 and so on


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
    dialect: Dialect = Dialect()  # as found, in delimited text
    sparse: bool = False  # as in JSON: a column that none of these rows sets is absent
    exporter: str | None = None  # what made these flows from a capture, with its settings

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, key: str, row: int) -> str:
        return f"{self.source}, row {self.rows[row]}, column {self.names[key]!r}"

    def skip_blank_rows(self) -> None:
        if len(self.blank):
            self.skipped["blank line"] += len(self.blank)
            self.drop(self.blank)

    def drop(self, positions: np.ndarray) -> None:
        kept, gone = np.delete(np.arange(len(self)), positions), set(positions.tolist())
        faults = {at: why for at, why in self.faults.items() if at not in gone}
        self.cells = {key: array.take(kept) for key, array in self.cells.items()}
        self.faults = {int(kept.searchsorted(at)): why for at, why in faults.items()}
        self.rows = self.rows[kept]
        self.blank = kept.searchsorted(np.setdiff1d(self.blank, positions))

    def refuse_faults(self) -> None:
        for fault in self.faults.values():
            raise DataError(f"{self.source}, {fault}; mend the line, or copy the file again")

    @classmethod
    def of(
        cls,
        source: str,
        header: Sequence[str],
        arrays: Iterable[pa.Array],
        key_of: Callable[[str], str] = plain_key,
    ) -> "Chunk":
        check_width(source, len(header))
        chunk = cls(source, {}, {}, np.empty(0, int))
        for position, (name, array) in enumerate(zip(header, arrays, strict=True)):
            name = name.strip() if key_of(name) else f"Unnamed: {position}"
            key = key_of(name)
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

    def renamed(self, header: Sequence[str], key_of: Callable[[str], str]) -> "Chunk":
        named = Chunk.of(self.source, header, self.cells.values(), key_of)
        passed_over = self.passed_over | named.passed_over
        return replace(self, cells=named.cells, names=named.names, passed_over=passed_over)


def check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{source}: {columns:,} columns, and the limit is {MAX_COLUMNS:,}")


def _same(one: pa.Array, other: pa.Array) -> bool:
    return one.equals(other) or one.cast(pa.string()).equals(other.cast(pa.string()))
