"""All the flows of a run, as one memory-mapped float32 matrix."""

import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ids_mlflow.schema.layout import layout_named
from ids_mlflow.schema.schema import Schema
from ids_mlflow.stored.state import read_record

# Besides its values, each row has its label's number, its file's, and its own in that file.
ROW_FIELDS = {"label": np.int16, "file": np.int32, "row": np.uint32}


@dataclass
class Column:
    key: str
    name: str
    # Of a text column, whose values are then the numbers of its words.
    vocabulary: dict[str, int] | None = None


@dataclass
class Flows:
    """Raw values, a row per flow, with the columns that explain them."""

    values: np.ndarray
    columns: list[Column]

    def take(self, rows: np.ndarray | slice | list[int]) -> "Flows":
        return Flows(self.values[rows], self.columns)


class Table:
    def __init__(self, folder: Path) -> None:
        about = read_record("Table", folder / "table")
        self.folder = folder
        self.dataset: str = about["dataset"]
        self.columns = [Column(**column) for column in about["columns"]]
        self.schema = Schema.of(about["schema"])  # as far as it is known before the split
        self.layout = layout_named(self.schema.layout)
        self.labels: list[str] = about["labels"]  # a blank one is the empty word
        self.vouched: list[str] = about["vouched"]  # those that a flag shows to be benign
        self.files: list[str] = about["files"]
        self.roles: list[str] = about["roles"]
        self.kept: list[str] = about["kept"]  # the keys of what the user says are features
        self.notes: list[str] = about["notes"]
        self.left_out: dict[str, str] = about["left_out"]
        self.skipped: dict[str, int] = about["skipped"]
        self.stray_words: dict[str, int] = about["stray_words"]
        self.label, self.file, self.row = (
            np.fromfile(folder / name, kind) for name, kind in ROW_FIELDS.items()
        )
        with (folder / "values").open("rb") as stream:
            self._mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        self.values = np.frombuffer(self._mapped, np.float32).reshape(-1, len(self.columns))

    def __len__(self) -> int:
        return len(self.label)

    def flows(self, rows: np.ndarray | slice, columns: list[int]) -> Flows:
        values = self.values[rows]
        if len(columns) < len(self.columns):
            values = values.take(columns, axis=1)
        return Flows(values, [self.columns[at] for at in columns])

    def release(self) -> None:
        """Give back the pages read so far, before a step that needs memory but no values."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._mapped.madvise(mmap.MADV_DONTNEED)

    def has_role(self, role: str) -> np.ndarray:
        return (np.array(self.roles) == role)[self.file]

    def times(self) -> np.ndarray:
        return np.load(self.folder / "times.npy")
