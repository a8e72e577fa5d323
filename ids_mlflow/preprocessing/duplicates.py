"""Find equal rows by a 64-bit hash of their features."""

import numpy as np
import pandas as pd

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.preprocessing.table import Table


def hash_rows(values: np.ndarray) -> np.ndarray:
    """A hash per row of a 32-bit matrix. Among 16 million rows, odds of any collision are 1e-5."""
    mixed = values.view(np.uint32).astype(np.uint64)
    mixed += np.arange(values.shape[1], dtype=np.uint64) << np.uint64(32)
    return pd.util.hash_array(mixed.ravel(), categorize=False).reshape(mixed.shape).sum(axis=1)


def group_equal_rows(table: Table, columns: list[int]) -> np.ndarray:
    """A number per row, shared by the rows whose features are equal, in order of appearance."""
    hashes = []
    for block in blocks(len(table), len(columns), 1 << 16):
        values = table.flows(block, columns).values
        if table.stray_words:  # their NaNs have other bits than a blank's, but the same features
            values = np.where(np.isnan(values), np.float32("nan"), values)
        hashes.append(hash_rows(values))
    table.release()
    return pd.factorize(np.concatenate(hashes))[0].astype(np.int32)


def distinct_rows(
    rows: np.ndarray, groups: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first of the rows for each pair of features and class, and how many it stands for."""
    pairs = groups[rows].astype(np.int64) << 16 | y[rows]
    _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
    return rows[first], counts.astype(np.int32)
