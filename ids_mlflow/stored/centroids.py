"""The novelty score of format 1, which its models still use."""

import numpy as np


class Centroids:
    """The distance to the nearest of some centroids of benign flows."""

    centroids_: np.ndarray
    typical_: np.ndarray

    def score(self, features: np.ndarray) -> np.ndarray:
        closeness = features @ self.centroids_.T
        closeness -= 0.5 * np.square(self.centroids_).sum(axis=1)
        return np.linalg.norm(features - self.centroids_[closeness.argmax(axis=1)], axis=1)
