"""Exact nearest neighbours for imbalanced-learn, whose default on wide tables is brute force."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.base import BaseEstimator

from ids_mlflow._utils.parallel import cores


class TreeNeighbours(BaseEstimator):
    """A k-d tree.

    Flows lie in thin clusters, which a tree can tell apart however many features there are.
    """

    def __init__(self, n_neighbors: int = 5, n_jobs: int | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.tree_ = cKDTree(X, leafsize=32, balanced_tree=False)
        return self

    def kneighbors(
        self, X: np.ndarray, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        ranks = list(range(1, (n_neighbors or self.n_neighbors) + 1))
        # Asked in the tree's own order, one query finds the leaves of the last still in the cache.
        order = self.tree_.indices if len(X) == self.tree_.n else np.arange(len(X))
        distances, found = self.tree_.query(X[order], ranks, workers=self.n_jobs or cores())
        back = np.argsort(order)
        return (distances[back], found[back]) if return_distance else found[back]

    def kneighbors_graph(self, X: np.ndarray) -> sparse.csr_array:
        """Not used in balancing, but imbalanced-learn knows a neighbour search by this method."""
        found = self.kneighbors(X, return_distance=False)
        starts = np.arange(0, found.size + 1, self.n_neighbors)
        return sparse.csr_array(
            (np.ones(found.size), found.ravel(), starts), (len(X), self.tree_.n)
        )
