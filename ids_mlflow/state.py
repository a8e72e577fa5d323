"""Save an object's attributes as JSON and NumPy arrays, so that loading runs no pickle."""

import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def save_state(fitted: object, stem: Path) -> None:
    """Write `<stem>.npz` with the arrays and `<stem>.json` with all else."""
    arrays: dict[str, Any] = {k: v for k, v in vars(fitted).items() if isinstance(v, np.ndarray)}
    np.savez(stem.with_suffix(".npz"), allow_pickle=False, **arrays)
    rest = {name: value for name, value in vars(fitted).items() if name not in arrays}
    write_json(stem.with_suffix(".json"), rest)


def load_state(kind: type[T], stem: Path) -> T:
    fitted = kind.__new__(kind)
    with np.load(stem.with_suffix(".npz")) as arrays:
        vars(fitted).update(read_json(stem.with_suffix(".json")), **arrays)
    return fitted
