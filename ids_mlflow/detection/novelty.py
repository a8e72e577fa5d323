"""How unlike the benign training flows a flow is."""

from typing import Self

import numpy as np

from ids_mlflow.preprocessing.duplicates import hash_rows

_CENTROIDS = 256
_ROWS_PER_CENTROID = 20


class Novelty:
    """The distance to the nearest of some centroids of benign flows.

    Attributes
    ----------
    typical_ : the mean benign flow, which explanations compare with
    """

    def fit(self, benign: np.ndarray, seed: int = 0) -> Self:
        from sklearn.cluster import KMeans

        distinct = benign[np.unique(hash_rows(benign), return_index=True)[1]]
        count = int(np.clip(len(distinct) // _ROWS_PER_CENTROID, 1, _CENTROIDS))
        clusters = KMeans(count, init="random", n_init=1, max_iter=10, random_state=seed).fit(
            distinct
        )
        # A centroid of one row would be that user's flow, and would make an outlier look normal.
        sizes = np.bincount(clusters.labels_, minlength=count)
        self.centroids_ = clusters.cluster_centers_[sizes >= min(3, sizes.max())]
        self.typical_ = benign.mean(axis=0)
        return self

    def score(self, features: np.ndarray) -> np.ndarray:
        closeness = features @ self.centroids_.T
        closeness -= 0.5 * np.square(self.centroids_).sum(axis=1)
        return np.linalg.norm(features - self.centroids_[closeness.argmax(axis=1)], axis=1)
