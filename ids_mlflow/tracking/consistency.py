"""Find damage in stages that came without checksums, by what they say about each other."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.errors import ModelError
from ids_mlflow.imaging.storage import load_imager
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.preprocessing.table import Table

_UNREADABLE = (OSError, EOFError, ValueError, LookupError, TypeError, BadZipFile, ModelError)


def stages_agree(stages: dict[str, Path], settings: dict[str, Any]) -> bool:
    try:
        if "imager" in stages:  # its archive has checksums of its own
            load_imager(stages["imager"], settings["method"])
        table = Table(stages["table"])
        prepared = Prepared(table, stages["prepared"])
        return (
            len(table.values) == len(table.label) == len(table.file) == len(table.row)
            and _classes_agree(prepared)
            # With balance_first, the rows that the encoder was fitted on are not recorded.
            and (bool(settings.get("balance_first")) or _values_agree(prepared))
        )
    except _UNREADABLE:
        return False


def _classes_agree(prepared: Prepared) -> bool:
    """Each part has the rows that the report counted, and each label has one class."""
    table = prepared.table
    class_of = np.full(len(table.labels), -1)
    for name in ("train", "val", "test", "balanced"):
        part = getattr(prepared, name)
        counted = [prepared.report["class_counts"][name][each] for each in prepared.classes]
        real = part.take(part.rows < len(table))
        labels = table.label[real.rows]
        new = class_of[labels] < 0
        class_of[labels[new]] = real.y[new]
        if counted != [np.count_nonzero(part.y == at) for at in range(len(counted))]:
            return False
        if (class_of[labels] != real.y).any():
            return False
    return True


def _values_agree(prepared: Prepared) -> bool:
    """The training rows still have the ranges and the means that the encoder learnt from them."""
    rows, stored = prepared.train.rows, prepared.encoder
    again = Encoder(
        encoding=stored.encoding, scaling=stored.scaling, max_categories=stored.max_categories
    ).fit(prepared.flows(rows[block]) for block in blocks(len(rows), len(prepared.columns)))
    return all(
        np.allclose(getattr(again, name), getattr(stored, name), rtol=1e-5, atol=1e-6)
        for name in ("low_", "high_", "centre_")
    )
