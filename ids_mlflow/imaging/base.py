"""What all imaging methods share."""

from math import ceil, isqrt
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from ids_mlflow.errors import DataError, SettingsError


class Imager(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns rows of finite features into float32 images: (rows, height, width, channels).

    Attributes
    ----------
    shape_ : height, width and channels of an image
    pixel_ : where features have a place, each one's pixel counted row by row; -1 if it has none
    """

    shape_: list[int]
    pixel_: np.ndarray | None = None

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        X = _checked(X)
        self.n_features_in_ = X.shape[1]
        self._fit(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        if not hasattr(self, "shape_"):
            raise NotFittedError(f"fit this {type(self).__name__} first")
        X = _checked(X)
        if X.shape[1] != self.n_features_in_:
            raise DataError(f"rows of {X.shape[1]} features, but fitted on {self.n_features_in_}")
        pixels = self._render(X) if len(X) else X[:, :0]
        return pixels.reshape(len(X), *self.shape_)

    def footprints(self) -> np.ndarray:
        """(features, height, width): how each feature is shared out over the image."""
        count = self.n_features_in_
        if self.pixel_ is not None:
            spread = self.pixel_[:, None] == np.arange(self.shape_[0] * self.shape_[1])
        else:
            spread = np.linalg.norm(self.transform(np.eye(count)), axis=-1).reshape(count, -1)
        shares = spread / np.maximum(spread.sum(axis=1, keepdims=True), 1e-12)
        return shares.reshape(count, *self.shape_[:2])

    def _fit(self, X: np.ndarray) -> None:
        raise NotImplementedError

    def _render(self, X: np.ndarray) -> np.ndarray:
        """Unless a method does otherwise, each feature goes to its pixel."""
        assert self.pixel_ is not None
        placed = np.flatnonzero(self.pixel_ >= 0)
        feature_at = np.full(self.shape_[0] * self.shape_[1], -1)
        feature_at[self.pixel_[placed]] = placed
        pixels = X.take(feature_at, axis=1)
        pixels[:, feature_at < 0] = 0
        return pixels


def square_side(features: int, size: int | None = None) -> int:
    """The side of a square with a pixel for each feature: `size`, or else the smallest."""
    smallest = max(2, isqrt(features - 1) + 1)
    if size and size < smallest:
        raise SettingsError(
            f"image_size={size} has too few pixels for {features} features; give {smallest} or more"
        )
    return size or smallest


def near_square(cells: int) -> tuple[int, int]:
    """The height and width of a grid that holds so many cells with less than a row to spare."""
    width = isqrt(cells - 1) + 1
    return ceil(cells / width), width


def squared_distances(X: np.ndarray) -> np.ndarray:
    """Between the features, each taken as the point that its values over the rows make."""
    gram = X.T.astype(np.float64) @ X
    lengths = np.diag(gram)
    return np.maximum(lengths[:, None] + lengths - 2 * gram, 0) / len(X)


def _checked(X: np.ndarray) -> np.ndarray:
    X = np.asarray(X, np.float32)
    if X.ndim != 2 or not np.isfinite(X).all():
        raise DataError("imaging takes a matrix of finite numbers; encode the rows first")
    return X
