"""scikit-learn's trees as plain arrays of their nodes, since it has no format but the pickle."""

from functools import cached_property
from typing import Any

import numpy as np

_NODE_FIELDS = ("left_child", "right_child", "feature", "threshold")


class PlainTrees:
    """
    Attributes
    ----------
    roots_ : where each tree's nodes begin, and the last one's end
    """

    def _keep(self, trees: list[Any]) -> None:
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in trees)])
        self.left_, self.right_, self.feature_ = (
            np.concatenate([getattr(tree, name) for tree in trees], dtype=np.int32)
            for name in ("children_left", "children_right", "feature")
        )
        self.threshold_ = np.concatenate([tree.threshold for tree in trees])

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """(rows, trees): positions among all the nodes."""
        X = np.asarray(X, np.float32)
        return np.transpose([tree.apply(X) for tree in self._trees]) + self.roots_[:-1]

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
