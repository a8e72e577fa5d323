"""The attacks that may hide among unlabelled flows, where the user says that some do."""

from collections.abc import Callable
from math import prod

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.detection.thresholds import fence
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.settings import Settings

_SAMPLES = (15, 16)  # so many, of so many rows
_LIMIT_ROWS = 20_000
# Suspects are still learnt from, or a rare kind of benign flow would take up all the false alarms.
_WEIGHT = 0.1
Score = Callable[[np.ndarray], np.ndarray]  # of features


class Suspects:
    """Outliers by their distance to small random samples, up to a share of the rows.

    Novelty alone would miss a cluster of attacks, since it learns that as it learns any other.
    But many of the samples have no row of a cluster so small. Only training uses this.
    """

    def __init__(self, prepared: Prepared, settings: Settings) -> None:
        self._prepared, self._share = prepared, settings.contamination
        drawn = np.random.default_rng(settings.seed).choice(prepared.train.rows, prod(_SAMPLES))
        self._samples = prepared.features(drawn)
        self._limit = self._outlying(
            self._each(prepared.train.sample(_LIMIT_ROWS), self._distances)
        )

    def weights(self, part: Part) -> np.ndarray:
        return np.where(self._each(part, self._distances) > self._limit, _WEIGHT, 1)

    def excused(self, part: Part, novelty: np.ndarray, isolation: Score, rate: float) -> np.ndarray:
        """The positions that count as no false alarms: suspects that are outliers by novelty.

        Outliers by `isolation` are suspects too. Up to half of the rate they do count, since some
        may be benign.
        """
        logs, isolated = np.log1p(novelty), self._each(part, isolation)
        suspect = (self.weights(part) < 1) | (isolated > self._outlying(isolated))
        found = np.flatnonzero(suspect & (logs > fence(logs)))
        found = found[np.argsort(-logs[found], kind="stable")]
        shares = np.cumsum(part.counts[found]) / part.counts.sum()
        return found[(rate / 2 < shares) & (shares <= self._share)]

    def _outlying(self, scores: np.ndarray) -> float:
        return max(float(np.quantile(scores, 1 - self._share)), fence(scores))

    def _each(self, part: Part, score: Score) -> np.ndarray:
        parts = blocks(len(part.rows), sum(self._samples.shape))
        return np.concatenate([score(self._prepared.features(part.rows[p])) for p in parts])

    def _distances(self, features: np.ndarray) -> np.ndarray:
        from sklearn.metrics import euclidean_distances

        each = euclidean_distances(features, self._samples)
        return np.quantile(each.reshape(-1, *_SAMPLES).min(axis=2), 0.8, axis=1)
