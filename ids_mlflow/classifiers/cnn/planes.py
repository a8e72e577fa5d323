"""Three views of a row. The imager draws each, and the images are stacked as channels."""

from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import xlogy

from ids_mlflow._utils.parallel import cores, ordered_map
from ids_mlflow.classifiers.cnn.cells import CellFinder

_CELLS = 1024  # quantiles of a feature at most
_EVIDENCE = 3.0  # the log likelihood that a step in the benign share must gain
_SHARE_GAIN = 4  # gives the shares about the spread of the other planes


class Planes:
    """The features; the benign share at each feature's value; and how often that value repeats.

    A network learns a sharp step in one feature slowly, and a tree at once. The second plane
    takes those steps for it, and the third marks the exact values that tools and protocols send.

    Attributes
    ----------
    edges_ : feature after feature, the upper end of each of its cells; the last is infinite
    values_ : (2, cells), the second and third plane in each cell
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """On distinct training rows. Class 0 is benign."""
        weights = 1 / np.sqrt(np.bincount(y)[y])  # so that a rare attack gets cells of its own
        cells = partial(_cells, benign=y == 0, weights=weights)
        columns = map(np.ascontiguousarray, X.T)
        edges, values = zip(*ordered_map(cells, columns, cores()), strict=True)
        self.edges_, self.values_ = np.concatenate(edges), np.hstack(values, dtype=np.float32)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(3, rows, features)"""
        planes = np.empty((3, *X.shape), np.float32)
        planes[0] = X
        self.values_.take(self._find(X), axis=1, out=planes[1:], mode="clip")
        return planes

    @cached_property
    def _find(self) -> CellFinder:
        return CellFinder(self.edges_)


def _cells(x: np.ndarray, benign: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One feature's edges and values."""
    which = (distinct := np.unique(x)).searchsorted(x)  # faster than `return_inverse`
    mass = np.bincount(which, weights)
    quantile = ((np.cumsum(mass) - mass / 2) / mass.sum() * _CELLS).astype(int)
    _, first, cell_of = np.unique(quantile, return_index=True, return_inverse=True)
    edges = np.append((distinct[first[1:] - 1] + distinct[first[1:]]) / 2, np.float32(np.inf))
    cell = cell_of[which]
    rows = np.bincount(cell)
    run = _runs(rows, np.bincount(cell, benign))
    share = np.bincount(run[cell], weights * benign) / np.bincount(run[cell], weights)
    values = np.array([_SHARE_GAIN * share[run], np.log(3 + rows / np.bincount(cell_of))])
    values -= (values @ rows / len(x))[:, None]
    values[1] *= (len(distinct) > 2) / max(np.sqrt(values[1] ** 2 @ rows / len(x)), 0.25)
    return edges, values


def _runs(rows: np.ndarray, benign: np.ndarray) -> np.ndarray:
    """Number the runs of cells that share one benign share. Unpooled, the shares would overfit."""
    rows_before, benign_before = (np.cumsum(np.insert(counts, 0, 0)) for counts in (rows, benign))

    def likelihood(start: np.ndarray | int, end: np.ndarray | int) -> np.ndarray:
        size, hits = (
            rows_before[end] - rows_before[start],
            benign_before[end] - benign_before[start],
        )
        return xlogy(hits, hits / size) + xlogy(size - hits, 1 - hits / size)

    begins, waiting = np.zeros(len(rows), bool), [(0, len(rows))]
    while waiting:
        start, end = waiting.pop()
        cuts = np.arange(start + 1, end)
        gains = likelihood(start, cuts) + likelihood(cuts, end) - likelihood(start, end)
        if gains.max(initial=0) > _EVIDENCE:
            cut = int(cuts[gains.argmax()])
            begins[cut] = True
            waiting += [(start, cut), (cut, end)]
    return np.cumsum(begins)
