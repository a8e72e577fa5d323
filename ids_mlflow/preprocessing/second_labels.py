"""Columns that restate the label, such as a 0/1 flag or an attack's code, if only roughly."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ids_mlflow.preprocessing.table import Column, Flows
from ids_mlflow.readers.limits import MAX_CLASSES
from ids_mlflow.readers.words import plain_key
from ids_mlflow.schema.names import is_traffic, label_hint

_ENOUGH_ROWS = 20
# The share of rows on which a copy may differ. A name that hints at a label is given more room.
_NOISE, _HINTED_NOISE = 0.06, 0.1


def second_label(
    column: Column, values: np.ndarray, attack: np.ndarray, labels: np.ndarray, names: Sequence[str]
) -> str | None:
    """Why this column is a label in disguise, if it is one. `labels` are positions in `names`."""
    if column.vocabulary:
        words = np.array([*map(plain_key, column.vocabulary), ""])
        cells = words[np.where(np.isnan(values), -1, values).astype(int)]
        if (cells == np.array([*map(plain_key, names)])[labels]).mean() >= 1 - _NOISE:
            return "it repeats the label"
    hint = label_hint(column.name)
    is_flags = "flag" in column.key and column.vocabulary is not None
    if (hint < 2 and (is_traffic(column.name) or is_flags)) or attack.all() or not attack.any():
        return None
    codes, seen = pd.factorize(values, use_na_sentinel=False)
    if not 2 <= len(seen) <= min(MAX_CLASSES, len(values) // 4):
        if hint < 2 or column.vocabulary is not None:
            return None
        # Such as another detector's score. Only its ranges can be compared.
        codes = np.searchsorted(np.sort(values), values) * min(50, len(values) // 10) // len(values)
    shares = _shares(codes, attack)
    if hint and shares.min(axis=0).sum() / 2 <= _HINTED_NOISE:
        return "it tells attack from benign"
    if len(seen) == 2:
        for label in np.unique(labels):
            name, rows = plain_key(names[label]), labels == label
            is_named = len(name) > 2 and column.key.endswith(name)
            if is_named and _shares(codes, rows).min(axis=0).sum() / 2 <= _HINTED_NOISE:
                return f"it marks the label {names[label]}"
    usual = shares[0].argmax()  # among benign rows
    marks_benign = (1 - shares[0, usual] + shares[1, usual]) / 2 <= _NOISE
    enough = min(attack.sum(), (~attack).sum()) >= _ENOUGH_ROWS
    is_code = column.vocabulary is not None or len(seen) == 2 or _follows(codes, labels)
    if enough and marks_benign and is_code:
        return "it has one value for benign rows, and others for attacks"
    return None


def one_hot_labels(flows: Flows, attack: np.ndarray) -> list[str]:
    """The columns that together mark each attack once, and no benign row."""
    marks = {
        column.name: values
        for column, values in zip(flows.columns, flows.values.T, strict=True)
        if column.vocabulary is None and not is_traffic(column.name)
        if np.isin(values, (0, 1)).all() and values.any() and not values[~attack].any()
    }
    return [*marks] if len(marks) > 1 and np.array_equal(sum(marks.values()), attack) else []


def _shares(codes: np.ndarray, side: np.ndarray) -> np.ndarray:
    """For the rows off that side and on it, the share that has each code."""
    counts = np.bincount(2 * codes + side, minlength=2 * codes.max() + 2).reshape(-1, 2).T
    return counts / counts.sum(axis=1, keepdims=True)


def _follows(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether there are no more codes than labels, and a row's label all but gives its code."""
    pairs = pd.DataFrame({"label": labels, "code": codes}).value_counts()
    commonest = pairs.groupby("label").max()
    return codes.max() < len(commonest) and commonest.sum() >= (1 - 2 * _NOISE) * len(codes)
