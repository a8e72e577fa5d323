"""What the data looks like, and what might inflate a score on it."""

from typing import Any

import numpy as np
import pandas as pd

from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.prepared import Part
from ids_mlflow.preprocessing.table import Flows, Table

GIVEAWAY = 0.97


def describe_split(
    parts: dict[str, Part], classes: list[str], groups: np.ndarray
) -> dict[str, Any]:
    """Count the rows whose features recur with another class or in another part."""
    trained = np.zeros(groups.max() + 1, bool)
    trained[groups[parts["train"].rows]] = True
    lowest, highest = np.full((2, len(trained)), [[len(classes)], [-1]], np.int16)
    for part in parts.values():
        np.minimum.at(lowest, groups[part.rows], part.y)
        np.maximum.at(highest, groups[part.rows], part.y)
    return {
        "conflicting_rows": sum(
            int((lowest != highest)[groups[p.rows]].sum()) for p in parts.values()
        ),
        "overlap_with_train": {
            name: int(trained[groups[parts[name].rows]].sum()) for name in ("val", "test")
        },
    }


def count_classes(parts: dict[str, Part], classes: list[str]) -> dict[str, dict[str, int]]:
    return {
        name: dict(zip(classes, np.bincount(part.y, minlength=len(classes)).tolist(), strict=True))
        for name, part in parts.items()
    }


def files_of(table: Table, part: Part) -> list[str]:
    return [table.files[at] for at in np.unique(table.file[part.rows[part.rows < len(table)]])]


def constant_columns(encoder: Encoder) -> list[str]:
    constants = encoder.constants()
    return [
        name for key, name in zip(encoder.keys_, encoder.names_, strict=True) if key in constants
    ]


def giveaways(flows: Flows, attack: np.ndarray) -> dict[str, float]:
    """The columns that alone tell attack from benign, each with its balanced accuracy.

    A lookup table over the column's values, or 256 ranges of them, is made from every other row
    and scored on the rest.
    """
    found = {}
    learn, check = attack[::2], attack[1::2]
    if len(set(learn)) < 2 or len(set(check)) < 2:
        return {}
    for column, values in zip(flows.columns, flows.values.T, strict=True):
        bins, seen = pd.factorize(values, sort=True, use_na_sentinel=False)
        most = int(np.clip(len(values) // 20, 2, 256))
        if column.vocabulary is None and len(seen) > most:
            bins = np.searchsorted(np.sort(values), values) * most // len(values)
        shares = [
            np.bincount(bins[::2][learn == side], minlength=bins.max() + 1) / (learn == side).sum()
            for side in (False, True)
        ]
        right = (shares[1] > shares[0])[bins[1::2]] == check
        score = (right[check].mean() + right[~check].mean()) / 2
        if score >= GIVEAWAY:
            found[column.name] = round(float(score), 4)
    return found
