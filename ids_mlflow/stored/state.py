"""Write and read the records of `formats.py` as JSON and NumPy arrays, so that no pickle is run."""

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ids_mlflow.errors import ModelError, listing
from ids_mlflow.stored.formats import FORMAT, RECORDS
from ids_mlflow.stored.migrations import upgrade

T = TypeVar("T")


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def write_record(record: str, stem: Path, attributes: dict[str, Any]) -> None:
    """Write `<stem>.npz` with the arrays, if any, and `<stem>.json` with all else."""
    fields = to_fields(record, attributes)
    if arrays := {k: fields.pop(k) for k, v in list(fields.items()) if isinstance(v, np.ndarray)}:
        np.savez(stem.with_suffix(".npz"), allow_pickle=False, **arrays)
    write_json(stem.with_suffix(".json"), fields)


def read_record(record: str, stem: Path) -> dict[str, Any]:
    fields = read_json(stem.with_suffix(".json"))
    if stem.with_suffix(".npz").exists():
        with np.load(stem.with_suffix(".npz")) as arrays:
            fields |= arrays
    return to_attributes(record, fields)


def to_fields(record: str, attributes: dict[str, Any]) -> dict[str, Any]:
    if differing := attributes.keys() ^ RECORDS[record].values():
        raise TypeError(f"{record} and formats.py disagree on {listing(sorted(differing))}")
    return {"format": FORMAT} | {name: attributes[held] for name, held in RECORDS[record].items()}


def to_attributes(record: str, stored: dict[str, Any]) -> dict[str, Any]:
    fields = upgrade(record, stored)
    if lacking := RECORDS[record].keys() - fields.keys():
        raise ModelError(f"the stored {record} is damaged: it lacks {listing(sorted(lacking))}")
    return {held: fields[name] for name, held in RECORDS[record].items()}


def save_state(fitted: object, stem: Path) -> None:
    """Private attributes are caches, and are left out."""
    state = {name: value for name, value in vars(fitted).items() if not name.startswith("_")}
    write_record(type(fitted).__name__, stem, state)


def load_state(kind: type[T], stem: Path) -> T:
    fitted = kind.__new__(kind)
    vars(fitted).update(read_record(kind.__name__, stem))
    return fitted
