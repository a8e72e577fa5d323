"""A steadier stand-in for a metric, to search by and to tell a gain from noise. More is better."""

import numpy as np

from ids_mlflow.evaluation.metrics import merit, scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.sampling import rank_within

_FEWEST_ROWS = 25  # a smaller class counts as if it had so many
_FOLDS = 10


def signal(outcome: Outcome, metric: str, weights: np.ndarray | None = None) -> float:
    """The metric itself; but for macro-F1, which a few rows of a rare class can decide, a blend.

    One half is macro-F1 with such classes damped. The other is Brier's score, which moves
    smoothly: taken for each class against the rest and divided by its size, it is still proper,
    and for sure predictions it is about that class's F1.
    """
    if metric != "macro_f1" or outcome.probabilities is None:
        return merit(metric, scores(outcome, weights).get(metric, 0.0))
    known, matrix = outcome.probabilities.shape[1], outcome.confusion(weights)
    true, said, hits = (sums[:known] for sums in (matrix.sum(1), matrix.sum(0), matrix.diagonal()))
    hard = (true + said - 2 * hits) / np.maximum(true + said, 2 * _FEWEST_ROWS)
    squares = np.square(outcome.probabilities - (outcome.y[:, None] == np.arange(known)))
    summed = squares.sum(axis=0, dtype=float) if weights is None else weights @ squares
    soft = summed / (2 * np.maximum(true, _FEWEST_ROWS))
    return float(1 - (hard + soft).mean() / 2)


def jackknife(outcome: Outcome, metric: str) -> list[float]:
    """The signal without each of ten stratified folds of the rows."""
    folds = (rank_within(outcome.y) + outcome.y) % _FOLDS
    return [signal(outcome, metric, (folds != fold).astype(float)) for fold in range(_FOLDS)]


def gain_and_noise(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
    """From a `jackknife` per seed of each: the mean difference, and its standard error.

    That is by rows or by seeds, whichever is larger, as each holds part of the other.
    """
    differences = ours - theirs
    by_rows = differences.mean(axis=0).var() * (differences.shape[1] - 1)
    seeds = len(differences)
    by_seeds = differences.mean(axis=1).var(ddof=1) / seeds if seeds > 1 else 0
    return float(differences.mean()), float(np.sqrt(max(by_rows, by_seeds)))
