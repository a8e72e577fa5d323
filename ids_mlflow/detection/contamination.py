"""The attacks that may hide among unlabelled flows, where the user says that some do."""

from math import prod

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.detection.thresholds import fence
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.settings import Settings

_SAMPLES = (15, 16)  # so many, of so many rows
_LIMIT_ROWS = 20_000
_WEIGHT = 0.01  # suspects are still learnt from a little, as some of them are benign


class Suspects:
    """Outliers by their distance to small random samples, up to a share of the rows.

    Novelty alone would miss a cluster of attacks, since it learns that as it learns any other.
    But many of the samples have no row of a cluster so small. Only training uses this.
    """

    def __init__(self, prepared: Prepared, settings: Settings) -> None:
        self._prepared, self._share = prepared, settings.contamination
        drawn = np.random.default_rng(settings.seed).choice(prepared.train.rows, prod(_SAMPLES))
        self._samples = prepared.features(drawn)
        distances = self._distances(prepared.train.sample(_LIMIT_ROWS))
        self._limit = max(float(np.quantile(distances, 1 - self._share)), fence(distances))

    def weights(self, part: Part) -> np.ndarray:
        return np.where(self._distances(part) > self._limit, _WEIGHT, 1)

    def excused(self, part: Part, novelty: np.ndarray, rate: float) -> np.ndarray:
        """The positions that count as no false alarms: suspects that are outliers by novelty too.

        Up to half of the rate they do count, since some may be benign.
        """
        logs = np.log1p(novelty)
        found = np.flatnonzero((self._distances(part) > self._limit) & (logs > fence(logs)))
        found = found[np.argsort(-logs[found], kind="stable")]
        shares = np.cumsum(part.counts[found]) / part.counts.sum()
        return found[(rate / 2 < shares) & (shares <= self._share)]

    def _distances(self, part: Part) -> np.ndarray:
        from sklearn.metrics import euclidean_distances

        distances = np.empty(len(part.rows))
        for block in blocks(len(part.rows), sum(self._samples.shape)):
            each = euclidean_distances(self._prepared.features(part.rows[block]), self._samples)
            distances[block] = np.quantile(each.reshape(-1, *_SAMPLES).min(axis=2), 0.8, axis=1)
        return distances
