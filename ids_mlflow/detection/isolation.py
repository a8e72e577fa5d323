"""Novelty for training flows of which a few are attacks."""

from typing import Self

import numpy as np
from scipy.special import digamma

from ids_mlflow.classifiers.plain_trees import PlainTrees
from ids_mlflow.detection.novelty import Novelty

_MAX_LOG = 80  # float32 ends soon after


class RobustNovelty(Novelty, PlainTrees):
    """The higher of the hinges' distance and an isolation forest's score.

    The hinges learn a tight cluster of attacks even from a few rows, but most of the forest's small
    samples have none of them.

    Attributes
    ----------
    depths_ : by node, the length of the path that would isolate a row which ends there
    line_ : takes the forest's score to a log distance, so that their quartiles agree
    """

    def fit(
        self,
        benign: np.ndarray,
        numeric: np.ndarray,
        weights: np.ndarray | None = None,
        seed: int = 0,
    ) -> Self:
        from sklearn.ensemble import IsolationForest

        super().fit(benign, numeric, weights, seed)
        forest = IsolationForest(random_state=seed).fit(self._squashed(benign))
        trees = [member.tree_ for member in forest.estimators_]
        self._keep(trees)
        depths = [t.compute_node_depths() - 1 + _path_length(t.n_node_samples) for t in trees]
        self.depths_ = np.concatenate(depths) / _path_length(np.array(forest.max_samples_))
        scores = self.isolation(benign), np.log(super().score(benign))
        (low, high), (near, far) = np.quantile(scores, [0.25, 0.75], axis=1).T
        slope = (far - near) / (high - low) if high > low else 0
        self.line_ = np.array([slope, near - slope * low])
        return self

    def isolation(self, features: np.ndarray) -> np.ndarray:
        """Liu, Ting and Zhou's score, from 0 to 1."""
        return 2 ** -self.depths_[self._leaves(self._squashed(features))].mean(axis=1)

    def score(self, features: np.ndarray) -> np.ndarray:
        logs = np.minimum(np.polyval(self.line_, self.isolation(features)), _MAX_LOG)
        return np.maximum(super().score(features), np.exp(logs, dtype=np.float32))


def _path_length(rows: np.ndarray) -> np.ndarray:
    """The mean depth in a tree that is grown on so many rows."""
    return 2 * (digamma(rows + 1) + np.euler_gamma - 1)
