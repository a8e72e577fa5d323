"""The attacks that may hide among unlabelled flows, where the user says that some do."""

import numpy as np

from ids_mlflow.detection.thresholds import Signals, fence

_ROWS_PER_TREE = 64


class Suspects:
    """Clear outliers to an isolation forest, up to a share of the rows that it is fitted on.

    Novelty alone would miss them: it learns a cluster of attacks as it learns any other. The
    forest looks at a few dozen rows at a time, among which that cluster is a single row.
    """

    def __init__(self, features: np.ndarray, share: float, seed: int) -> None:
        from sklearn.ensemble import IsolationForest

        forest = IsolationForest(max_samples=min(_ROWS_PER_TREE, len(features)), random_state=seed)
        self.share, self._forest = share, forest.fit(features)
        scores = -self._forest.score_samples(features)
        self._limit = max(float(np.quantile(scores, 1 - share)), fence(scores))

    def among(self, features: np.ndarray) -> np.ndarray:
        return -self._forest.score_samples(features) > self._limit

    def weights(self, features: np.ndarray) -> np.ndarray:
        """For learning from. Suspects still count a little, as some of them are benign."""
        return np.where(self.among(features), 0.01, 1)

    def excused(self, held_out: Signals, suspect: np.ndarray) -> np.ndarray:
        """The rows that are no false alarms: suspects that are outliers by their novelty too."""
        distance = np.log1p(held_out.novelty)
        rows = np.flatnonzero(suspect & (distance > fence(distance)))
        rows = rows[np.argsort(-distance[rows], kind="stable")]
        return rows[np.cumsum(held_out.counts[rows]) <= self.share * held_out.counts.sum()]
