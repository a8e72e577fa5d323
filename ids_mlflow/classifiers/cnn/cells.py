"""`np.searchsorted` for every column of a matrix at once, at several times its speed."""

import numpy as np

_BINS_PER_EDGE = 16


class CellFinder:
    """Even bins over each column's edges give most values their cell; the rest are bisected.

    `edges` has, column after column, the upper end of each cell. A column's last is infinite.

    >>> CellFinder(np.array([1, 5, np.inf, np.inf], "f4"))(np.array([[1, 7], [9, 0]], "f4"))
    array([[0, 3],
           [2, 3]], dtype=int32)
    """

    def __init__(self, edges: np.ndarray) -> None:
        starts = np.flatnonzero(np.isinf(np.roll(edges, 1)))
        columns = [own[:-1] for own in np.split(edges, starts[1:])]
        low, high = np.array([own[[0, -1]] if len(own) else (0, 0) for own in columns], "f4").T
        inner = _BINS_PER_EDGE * np.diff(starts, append=len(edges))
        # The first bin and the last take what lies beyond the edges.
        self._edges, self._low, self._last = edges, low, (inner + 2).astype("f4")
        self._gain = (inner / np.maximum(high - low, 1e-6)).astype("f4")
        firsts = [
            start + self._bins(own, at).searchsorted(np.arange(inner[at] + 4))
            for at, (start, own) in enumerate(zip(starts, columns, strict=True))
        ]
        self._offsets = np.cumsum([0, *map(len, firsts[:-1])])
        self._first = np.concatenate(firsts, dtype=np.int32)  # of the cells that meet each bin
        self._is_shared = np.diff(self._first) > 0

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Each value's position among all edges."""
        bins = (self._bins(X, slice(None)) + self._offsets).ravel()
        cells, open_ = self._first.take(bins), np.flatnonzero(self._is_shared.take(bins))
        x, low, high = X.ravel()[open_], cells[open_], self._first.take(bins[open_] + 1)
        while len(open_):
            middle = (low + high) >> 1
            above = self._edges.take(middle) < x
            low, high = low + above * (middle + 1 - low), middle + above * (high - middle)
            cells[open_] = low
            left = np.flatnonzero(low < high)
            open_, x, low, high = open_[left], x[left], low[left], high[left]
        return cells.reshape(X.shape)

    def _bins(self, values: np.ndarray, column: int | slice) -> np.ndarray:
        """Edges and values are rounded alike, so an edge in a lower bin is below the value."""
        place = (values - self._low[column]) * self._gain[column] + 1
        return np.minimum(np.maximum(place, 0), self._last[column]).astype(np.int32)
