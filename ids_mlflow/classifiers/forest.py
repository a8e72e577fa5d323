"""A random forest."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from ids_mlflow._utils.parallel import cores
from ids_mlflow.classifiers.tabular import Tabular
from ids_mlflow.settings.parameter import Parameter

_NODE_FIELDS = ("left_child", "right_child", "feature", "threshold")


class Forest(Tabular):
    """scikit-learn's, kept as plain arrays of its nodes, since it has no format but the pickle.

    Attributes
    ----------
    roots_ : where each tree's nodes begin, and the last one's end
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
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in trees)])
        self.left_, self.right_, self.feature_ = (
            np.concatenate([getattr(tree, name) for tree in trees], dtype=np.int32)
            for name in ("children_left", "children_right", "feature")
        )
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])
        leaves = sparse.vstack(
            [sparse.csr_array(t.value[:, 0] * (t.children_left < 0)[:, None]) for t in trees]
        )
        self.shares_, self.classes_ = leaves.data.astype(np.float32), leaves.indices
        self.starts_, self.shape_ = leaves.indptr, [*map(int, leaves.shape)]

    def _logits(self, X: np.ndarray) -> np.ndarray:
        X, count = np.asarray(X, np.float32), len(self._trees)
        leaves = np.transpose([tree.apply(X) for tree in self._trees]) + self.roots_[:-1]
        reached = sparse.csr_array(
            (np.ones(leaves.size, np.float32), leaves.ravel(), count * np.arange(len(X) + 1)),
            (len(X), self.shape_[0]),
        )
        return np.log((reached @ self._shares).toarray() / count + 1e-12)

    @cached_property
    def _shares(self) -> sparse.csr_array:
        indices = (array.astype(np.int64) for array in (self.classes_, self.starts_))
        return sparse.csr_array((self.shares_, *indices), tuple(self.shape_))

    @cached_property
    def _trees(self) -> list[Any]:
        """scikit-learn's own again, which find a row's leaf several times faster than NumPy can."""
        from sklearn.tree._tree import NODE_DTYPE, Tree

        nodes = np.zeros(len(self.left_), NODE_DTYPE)
        stored = (self.left_, self.right_, self.feature_, self.threshold_)
        for name, values in zip(_NODE_FIELDS, stored, strict=True):
            nodes[name] = values
        trees = []
        for own in np.split(nodes, self.roots_[1:-1]):
            tree = Tree(int(self.feature_.max()) + 1, np.ones(1, np.intp), 1)
            values = np.zeros((len(own), 1, 1))
            tree.__setstate__(
                {"max_depth": 0, "node_count": len(own), "nodes": own, "values": values}
            )
            trees.append(tree)
        return trees
