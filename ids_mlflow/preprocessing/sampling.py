"""Stratified reservoir sampling: a bounded sample of a stream that keeps its rare labels."""

import numpy as np

Rows = dict[str, np.ndarray]


def rank_within(groups: np.ndarray) -> np.ndarray:
    """For each element, how many of its group came before it."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def keep_rare(labels: np.ndarray, keys: np.ndarray, size: int) -> np.ndarray:
    """The rows with the lowest random keys, after a quarter has been shared among the labels."""
    order = np.argsort(keys)
    floor = max(1, size // (4 * max(1, int(np.count_nonzero(np.bincount(labels))))))
    optional = rank_within(labels[order]) >= floor
    return np.sort(order[np.argsort(optional, kind="stable")[:size]])


def sample_positions(labels: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    if len(labels) <= size:
        return np.arange(len(labels))
    return keep_rare(labels, np.random.default_rng(seed).random(len(labels)), size)


class Reservoir:
    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._rng = np.random.default_rng([seed, 1])  # apart from the split's stream
        self._parts: list[Rows] = []

    def add(self, rows: Rows) -> None:
        self._parts.append({**rows, "key": self._rng.random(len(rows["label"]))})
        if sum(len(part["key"]) for part in self._parts) > 1.5 * self._size:
            self._parts = [self.sample()]

    def sample(self) -> Rows:
        def joined(name: str) -> np.ndarray:
            return np.concatenate([part[name] for part in self._parts])

        kept = keep_rare(joined("label"), joined("key"), self._size)
        return {name: joined(name)[kept] for name in self._parts[0]}
