"""A 64-bit name for a flow's raw values: the same in any file, and on any machine.

Runs store these, so a change to how they are made hides the rows that older models trained on.
"""

import zlib
from collections.abc import Callable

import numpy as np

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow.preprocessing.duplicates import hash_rows
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.preprocessing.table import Column
from ids_mlflow.readers.words import category_key

_MISSING = 0x7FC00000


def fingerprinter(columns: list[Column]) -> Callable[[np.ndarray], np.ndarray]:
    """A function from raw values in these columns to a fingerprint per row."""
    # A word's number depends on where it first came, so its text is hashed instead.
    words = {
        at: np.array([*(zlib.crc32(category_key(w).encode()) for w in column.vocabulary), _MISSING])
        for at, column in enumerate(columns)
        if column.vocabulary is not None
    }

    def of_block(values: np.ndarray) -> np.ndarray:
        blank = np.isnan(values)
        bits = np.where(blank, np.uint32(_MISSING), values.view(np.uint32))
        for at, hashes in words.items():
            bits[:, at] = hashes[np.where(blank[:, at], -1, values[:, at]).astype(np.int32)]
        return hash_rows(bits)

    def fingerprints(values: np.ndarray) -> np.ndarray:
        parts = blocks(max(len(values), 1), len(columns), 1 << 16)
        return np.concatenate([of_block(values[part]) for part in parts])

    return fingerprints


def fingerprint_rows(prepared: Prepared, rows: np.ndarray) -> np.ndarray:
    """Of these rows of the table, in the columns that a model reads. Synthetic ones have none."""
    rows, columns = rows[rows < len(prepared.table)], prepared.flows(slice(0)).columns
    fingerprints, parts = fingerprinter(columns), blocks(len(rows), len(columns))
    found = ordered_map(lambda b: fingerprints(prepared.flows(rows[b]).values), parts, cores())
    joined = np.concatenate(list(found))
    prepared.table.release()
    return joined
