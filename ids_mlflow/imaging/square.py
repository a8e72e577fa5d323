"""A square of gray levels, made by leaving out the features that hardly vary."""

from collections.abc import Sequence
from math import isqrt

import numpy as np

from ids_mlflow.imaging.gray import Gray


class Square(Gray):
    """Drops the most nearly constant features until a square is left.

    From "Intrusion Detection Based on Convolutional Neural Network in Complex ...", of which a
    fragment was at hand: KDD's 41 features become 6x6.

    Parameters
    ----------
    drop_first : positions of features to drop before any other, such as the paper's list

    >>> Square().fit(np.arange(82).reshape(2, 41)).shape_
    [6, 6, 1]
    """

    def __init__(self, *, drop_first: Sequence[int] = ()) -> None:
        self.drop_first = drop_first

    def _fit(self, X: np.ndarray) -> None:
        super()._fit(X)
        side = isqrt(X.shape[1])
        # A value that most rows have is the median.
        variety = (np.median(X, axis=0) != X).mean(axis=0)
        variety[list(self.drop_first)] = -1
        kept = np.sort(np.argsort(-variety, kind="stable")[: side**2])
        self.shape_ = [side, side, 1]
        self.pixel_ = np.full(X.shape[1], -1)
        self.pixel_[kept] = np.arange(side**2)
