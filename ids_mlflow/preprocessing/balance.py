"""Grow rare classes, or cut the largest down."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ids_mlflow.errors import DataError

_SMOTE_NEIGHBOURS, _ENN_NEIGHBOURS = 5, 3  # imbalanced-learn's defaults
_MAX_ENN_CELLS = 400_000_000


class Balanced(NamedTuple):
    # Positions among the given rows. Those past their end stand for the synthetic rows.
    positions: np.ndarray
    y: np.ndarray
    synthetic: np.ndarray


def balance(
    y: np.ndarray,
    features: Callable[[np.ndarray], np.ndarray],
    method: str,
    max_added: int,
    seed: int,
) -> Balanced:
    """`features` gives the encoded rows at some positions, so that only SMOTE has to hold any."""
    everyone = np.arange(len(y))
    nothing = features(everyone[:1])[:0]
    if method == "none" or not y.any():
        return Balanced(everyone, y, nothing)
    sizes = np.bincount(y)
    rng = np.random.default_rng(seed)
    if method == "undersample":
        second = np.sort(sizes)[-2]
        positions = np.delete(everyone, rng.permutation(everyone[y == sizes.argmax()])[second:])
        return Balanced(positions, y[positions], nothing)
    # Repeats teach nothing new, so they go only a quarter of the way, on a log scale.
    grown = sizes * (sizes.max() / np.maximum(sizes, 1)) ** 0.25
    goals = grown if method == "oversample" else (sizes > 0) * sizes.max()
    added = _share(goals.astype(int) - sizes, max_added)
    if method == "oversample":
        # Every row of a class is repeated as often as any other, give or take one.
        repeats = [
            np.resize(rng.permutation(everyone[y == c]), n) for c, n in enumerate(added) if n
        ]
        positions = np.concatenate([everyone, *repeats])
        return Balanced(positions, y[positions], nothing)

    if method == "smote-enn" and (len(y) + added.sum()) * nothing.shape[1] > _MAX_ENN_CELLS:
        raise DataError(
            f"smote-enn would hold {len(y) + added.sum():,} rows in memory; "
            "set max_rows or max_balanced_rows, or choose another balance"
        )
    random_state = np.random.RandomState(seed)
    made = [
        _smote(features(everyone[y == c]), n, random_state.randint(2**31))
        for c, n in enumerate(added)
        if n
    ]
    synthetic = np.concatenate([nothing, *made])
    y = np.concatenate([y, np.repeat(np.arange(len(sizes), dtype=y.dtype), added)])
    positions = np.arange(len(y))
    if method == "smote-enn":
        positions = edited_neighbours(np.concatenate([features(everyone), synthetic]), y)
    return Balanced(positions, y[positions], synthetic)


def edited_neighbours(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose nearest neighbours all agree with them. A class is never wiped out."""
    from imblearn.under_sampling import EditedNearestNeighbours

    from ids_mlflow.preprocessing.neighbours import TreeNeighbours

    search = TreeNeighbours(_ENN_NEIGHBOURS + 1)
    cleaner = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=search)
    cleaner.fit_resample(X, y)
    kept = np.zeros(len(y), bool)
    kept[cleaner.sample_indices_] = True
    return np.flatnonzero(kept | ~np.isin(y, y[kept]))


def _smote(X: np.ndarray, count: int, seed: int) -> np.ndarray:
    """New rows for one class. Class by class, since a tiny one has fewer neighbours to offer."""
    from imblearn.over_sampling import SMOTE

    from ids_mlflow.preprocessing.neighbours import TreeNeighbours

    if len(X) == 1:
        return X.repeat(count, axis=0)
    search = TreeNeighbours(min(_SMOTE_NEIGHBOURS + 1, len(X)))
    sampler = SMOTE(sampling_strategy={0: len(X) + count}, k_neighbors=search, random_state=seed)
    # SMOTE insists on a second class, and leaves it alone.
    grown, _ = sampler.fit_resample(np.concatenate([X, X[:1]]), np.r_[np.zeros(len(X), int), 1])
    return grown[len(X) + 1 :]


def _share(wanted: np.ndarray, most: int) -> np.ndarray:
    return wanted if wanted.sum() <= most else (wanted * (most / wanted.sum())).astype(int)
