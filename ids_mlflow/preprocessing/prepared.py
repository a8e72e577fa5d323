"""A table with its split, encoder and balanced training rows, as the cache holds them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.sampling import sample_positions
from ids_mlflow.preprocessing.table import Flows, Table
from ids_mlflow.schema.schema import SECOND_LABEL, Field, Schema
from ids_mlflow.stored.state import load_state, read_record

# Encoded rows up to this size are kept, so that each epoch need not encode them again.
_MAX_KEPT_CELLS = 50_000_000


class Part(NamedTuple):
    rows: np.ndarray  # of the table; past its end, of the synthetic rows
    y: np.ndarray
    counts: np.ndarray  # how many equal flows each row stands for

    def take(self, positions: np.ndarray) -> "Part":
        return Part(*(array[positions] for array in self))

    def benign(self) -> "Part":
        return self.take(self.y == 0)

    @classmethod
    def join(cls, parts: Iterable["Part"]) -> "Part":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def sample(self, size: int) -> "Part":
        """At most so many rows, rare classes among them."""
        return self.take(sample_positions(self.y, size))

    def save(self, folder: Path, name: str) -> None:
        np.save(folder / f"{name}.npy", np.array(self, np.int32))

    @classmethod
    def load(cls, folder: Path, name: str) -> "Part":
        return cls(*np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")))


class Prepared:
    def __init__(self, table: Table, folder: Path) -> None:
        about = read_record("Prepared", folder / "prepared")
        self.table, self.folder = table, folder
        self.dataset, self.layout = DATASETS[table.dataset], table.layout
        self.columns: list[int] = about["columns"]
        # The benign class first, then the others that training has, then the rest.
        self.classes: list[str] = about["classes"]
        self.trained_classes = self.classes[: about["trained_classes"]]
        self.seen_labels: list[str] = about["seen_labels"]
        self.renames: dict[str, str | None] = about["renames"]
        self._labels: dict[str, str] = about["labels"]
        # Equal for two runs that are validated on the same rows with the same classes.
        self.validation_digest: str = about["validation_digest"]
        self.report: dict[str, Any] = about["report"] | {"skipped_files": {}}
        self.encoder = load_state(Encoder, folder / "encoder")
        self.train, self.balanced, self.val, self.test = (
            Part.load(folder, name) for name in ("train", "balanced", "val", "test")
        )
        self._synthetic = np.load(folder / "synthetic.npy", mmap_mode="r")
        self._kept: np.ndarray | None = None

    @property
    def schema(self) -> Schema:
        """The table's, with the second labels that the training rows show, and the classes."""
        schema, left_out = self.table.schema, self.report["left_out_columns"]
        columns = {
            key: Field(c.name, SECOND_LABEL, why=left_out[c.name])
            if c.is_feature and c.name in left_out
            else c
            for key, c in schema.columns.items()
        }
        return replace(schema, columns=columns, labels=self._labels)

    def flows(self, rows: np.ndarray | slice) -> Flows:
        return self.table.flows(rows, self.columns)

    def features(self, rows: np.ndarray) -> np.ndarray:
        """The encoded rows."""
        if self._kept is not None:
            return self._kept.take(rows, axis=0)
        features = np.empty((len(rows), len(self.encoder.features_)), np.float32)
        real = rows < len(self.table)
        features[~real] = self._synthetic[rows[~real] - len(self.table)]
        positions = np.flatnonzero(real)
        for block in blocks(len(positions), features.shape[1], 1 << 17):
            features[positions[block]] = self.encoder.transform(self.flows(rows[positions[block]]))
        return features

    def keep_features_if_small(self) -> None:
        rows = len(self.table) + len(self._synthetic)
        if self._kept is None and rows * len(self.encoder.features_) <= _MAX_KEPT_CELLS:
            self._kept = self.features(np.arange(rows))
