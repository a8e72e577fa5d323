"""Whether a difference is beyond the noise. NaN means that there is too little data to tell."""

from math import factorial
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
# Scores move in steps of a row, so two differences are often nearly equal by chance alone.
_FEWEST_PAIRS = 3


class Paired(NamedTuple):
    difference: float  # the mean
    reach: float  # half the width of its 95% interval
    p: float


class Friedman(NamedTuple):
    mean_ranks: np.ndarray  # 1 is the best
    p: float
    critical_difference: float  # Nemenyi's, between two mean ranks


def paired_test(differences: np.ndarray, folds: int = 1) -> Paired:
    """Student's, two-sided, on a difference per seed or per fold."""
    count = len(differences)
    mean = float(differences.mean()) if count else np.nan
    if count < _FEWEST_PAIRS:
        return Paired(mean, np.nan, np.nan)
    if np.ptp(differences) < 1e-12:  # the runs repeat each other, and show nothing of the noise
        return Paired(mean, np.nan, np.nan if abs(mean) > 1e-12 else 1.0)
    # Folds share training rows, which Nadeau and Bengio's second term allows for.
    error = np.sqrt(differences.var(ddof=1) * (1 / count + (1 / (folds - 1) if folds > 1 else 0)))
    t = stats.t(count - 1)
    return Paired(mean, float(t.isf(LEVEL / 2) * error), float(2 * t.sf(abs(mean) / error)))


def holm(p: np.ndarray) -> np.ndarray:
    """Corrected for their number. NaN is no test.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def friedman(merits: np.ndarray) -> Friedman:
    """For a row per table and a column per candidate.

    By permutation, as the chi-squared approximation needs more tables than studies have.
    """
    tables, count = merits.shape
    ranks = stats.rankdata(-merits, axis=1)
    spread = np.sqrt(count * (count + 1) / (12 * tables))
    critical = float(stats.studentized_range.isf(LEVEL, count, np.inf) * spread)
    if factorial(count) ** (tables - 1) < 1 / LEVEL:  # not even full agreement would count
        return Friedman(ranks.mean(axis=0), np.nan, critical)

    def concordance(*columns: np.ndarray, axis: int) -> np.ndarray:
        return np.sum([column.sum(axis) ** 2 for column in columns], axis=0)

    test = stats.permutation_test(
        [*ranks.T], concordance, permutation_type="samples", alternative="greater", rng=0
    )
    return Friedman(ranks.mean(axis=0), float(test.pvalue), critical)
