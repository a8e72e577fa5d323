"""Imaging methods: scikit-learn transformers from rows to images."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MinMaxScaler


class BinaryEncoding(TransformerMixin, BaseEstimator):
    """Binary image encoding: a line of pixels per feature, which holds the bits of its value.

    The value is scaled to 0..1 and written in fixed point, with the highest bit first.
    """

    def __init__(self, bits: int = 8) -> None:
        self.bits = bits

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        if not 1 <= self.bits <= 24:
            raise ValueError(f"bits={self.bits} is out of range; give 1 to 24")
        self.scaler_ = MinMaxScaler(clip=True).fit(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        levels = np.rint(self.scaler_.transform(X) * (2**self.bits - 1)).astype(np.int32)
        return levels[:, :, None] >> np.arange(self.bits - 1, -1, -1, dtype=np.int32) & 1


class DistanceMatrix(TransformerMixin, BaseEstimator):
    """The pixel (i, j) is feature i less feature j, after each is scaled to 0..1.

    With `signed=False` it is their distance, as in an unthresholded recurrence plot.
    """

    def __init__(self, signed: bool = False) -> None:
        self.signed = signed

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.scaler_ = MinMaxScaler(clip=True).fit(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = self.scaler_.transform(X)
        differences = scaled[:, :, None] - scaled[:, None, :]
        return differences if self.signed else np.abs(differences)
