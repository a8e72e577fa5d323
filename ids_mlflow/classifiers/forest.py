"""A random forest."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from ids_mlflow._utils.parallel import cores
from ids_mlflow.classifiers.plain_trees import PlainTrees
from ids_mlflow.classifiers.tabular import Tabular
from ids_mlflow.settings.parameter import Parameter


class Forest(Tabular, PlainTrees):
    """scikit-learn's.

    Attributes
    ----------
    shares_, classes_, starts_ : the leaves' class shares, as a CSR matrix with a row per node
    """

    PARAMETERS: ClassVar = {
        "n_estimators": Parameter("Trees.", int, 100, limits=(1, 10_000)),
        "max_depth": Parameter("Of a tree. Unset: no limit.", int, limits=(1, 1000)),
        "min_samples_leaf": Parameter("Rows in a leaf at least.", int, 1, limits=(1, 10**6)),
    }

    def _fit(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int, **parameters: Any
    ) -> None:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(n_jobs=cores(), random_state=seed, **parameters)
        trees = [member.tree_ for member in forest.fit(X, y, weights).estimators_]
        self._keep(trees)
        leaves = sparse.vstack(
            [sparse.csr_array(t.value[:, 0] * (t.children_left < 0)[:, None]) for t in trees]
        )
        self.shares_, self.classes_ = leaves.data.astype(np.float32), leaves.indices
        self.starts_, self.shape_ = leaves.indptr, [*map(int, leaves.shape)]

    def _logits(self, X: np.ndarray) -> np.ndarray:
        leaves, count = self._leaves(X), len(self._trees)
        reached = sparse.csr_array(
            (np.ones(leaves.size, np.float32), leaves.ravel(), count * np.arange(len(X) + 1)),
            (len(X), self.shape_[0]),
        )
        return np.log((reached @ self._shares).toarray() / count + 1e-12)

    @cached_property
    def _shares(self) -> sparse.csr_array:
        indices = (array.astype(np.int64) for array in (self.classes_, self.starts_))
        return sparse.csr_array((self.shares_, *indices), tuple(self.shape_))
