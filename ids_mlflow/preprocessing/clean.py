"""Which rows and columns of a table are used, and each row's class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.errors import DataError, SettingsError, suggestion
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.preprocessing.sampling import sample_positions
from ids_mlflow.preprocessing.second_labels import second_label
from ids_mlflow.preprocessing.table import Table
from ids_mlflow.schema.classes import Renames, classes_of, no_benign_class
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.labels import label_key
from ids_mlflow.settings import Settings

SAMPLE_CELLS = 4_000_000


@dataclass
class Cleaned:
    classes: list[str]  # the benign one first
    benign_labels: list[str]
    y: np.ndarray  # -1 for a row that is left out
    columns: list[int]
    left_out: dict[str, str]
    dropped: Counter[str]

    def drop(self, rows: np.ndarray, reason: str) -> None:
        self.dropped[reason] += int(np.count_nonzero(self.y[rows] >= 0))
        self.y[rows] = -1


def clean(table: Table, settings: Settings, renames: Renames) -> Cleaned:
    dataset = DATASETS[table.dataset]
    given = np.unique(table.label[table.has_role("train")])
    if len(given) < 2:
        only = table.labels[given[0]]
        raise DataError(
            f"every row has the label {only!r}; training needs benign flows and attacks"
        )
    of_label, benign = classes_of(table.labels, dataset, settings.task, settings.benign, renames)
    if benign is None:
        raise no_benign_class(table.labels, settings.benign)
    classes = sorted(
        {name for name in of_label if name}, key=lambda name: (name != benign, name.casefold())
    )
    y = np.array([classes.index(name) if name else -1 for name in of_label], np.int16)[table.label]
    dropped = Counter(table.skipped)
    for label, name, count in zip(
        table.labels,
        of_label,
        np.bincount(table.label, minlength=len(of_label)).tolist(),
        strict=True,
    ):
        if name is None:
            dropped[f"label {label} is not a class of this task"] = count

    left_out = dict(table.left_out)
    learnable = np.flatnonzero(table.has_role("train") & (y >= 0))
    rows = learnable[sample_positions(table.label[learnable], SAMPLE_CELLS // len(table.columns))]
    exempt = {column_key(name) for name in (*settings.keep, *dataset.columns)}
    for column, values in zip(table.columns, table.values[rows].T, strict=True):
        if column.key not in exempt and (
            reason := second_label(column, values, y[rows] > 0, table.label[rows])
        ):
            left_out.setdefault(column.name, reason)
    columns = [at for at, column in enumerate(table.columns) if column.name not in left_out]
    if not columns:
        raise DataError("no column is left as a feature; name some with keep=")

    benign_labels = [
        label for label, name in zip(table.labels, of_label, strict=True) if name == benign
    ]
    cleaned = Cleaned(classes, benign_labels, y, columns, left_out, dropped)
    if settings.non_finite == "drop":
        numeric = [at for at in columns if table.columns[at].vocabulary is None]
        finite = np.concatenate(
            [
                np.isfinite(table.flows(b, numeric).values).all(axis=1)
                for b in blocks(len(table), len(numeric))
            ]
        )
        cleaned.drop(~finite & ~table.has_role("test"), "missing or infinite value")
    return cleaned


def kept_labels(prepared: Prepared, keep: Sequence[str]) -> list[str]:
    """The features that give the label away, and are used only because `keep` names them."""
    table = prepared.table
    kept = set(map(column_key, keep)) - set(map(column_key, prepared.dataset.columns))
    columns = [at for at in prepared.columns if table.columns[at].key in kept]
    if not columns:
        return []
    real = prepared.train.take(prepared.train.rows < len(table))
    rows, y, _ = real.sample(SAMPLE_CELLS // len(table.columns))
    flows = table.flows(rows, columns)
    return [
        column.name
        for column, values in zip(flows.columns, flows.values.T, strict=True)
        if second_label(column, values, y > 0, table.label[rows], kept=True)
    ]


def held_out_rows(table: Table, cleaned: Cleaned, names: Sequence[str]) -> np.ndarray:
    """A mask of the rows with one of these attack labels or classes."""
    labels, classes = (
        [label_key(name) for name in all_] for all_ in (table.labels, cleaned.classes)
    )
    held = np.zeros(len(table), bool)
    for key in map(label_key, names):
        if key in labels:
            held |= table.label == labels.index(key)
        elif key in classes:
            held |= cleaned.y == classes.index(key)
        else:
            raise SettingsError(f"holdout: no label is {key!r}; {suggestion(key, labels)}")
    if (cleaned.y[held] == 0).any():
        raise SettingsError("holdout takes attack labels, not the benign one")
    return held
