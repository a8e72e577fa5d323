"""What all imaging methods share."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, inf, isqrt, prod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow.components import settings_of
from ids_mlflow.errors import DataError, SettingsError

_CELLS_PER_BLOCK = 1 << 19  # stays in the processor's cache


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
        self._check_parameters()
        X = _finite(_matrix(X))
        self.n_features_in_ = X.shape[1]
        self._fit(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        if not hasattr(self, "shape_"):
            raise NotFittedError(f"fit this {type(self).__name__} first")
        X = _matrix(X)
        if X.shape[1] != self.n_features_in_:
            raise DataError(f"rows of {X.shape[1]} features, but fitted on {self.n_features_in_}")
        images = np.empty((len(X), *self.shape_), np.float32)

        def render(block: slice) -> None:
            images[block] = self._render(_finite(X[block])).reshape(-1, *self.shape_)

        list(ordered_map(render, self.blocks(len(X)), cores()))
        return images

    def blocks(self, rows: int) -> Iterator[slice]:
        """Slices over so many rows, each of a size that is imaged at once."""
        return blocks(rows, prod(self.shape_), _CELLS_PER_BLOCK)

    def footprints(self) -> np.ndarray:
        """(features, height, width): how each feature is shared out over the image."""
        count = self.n_features_in_
        if self.pixel_ is not None:
            spread = self.pixel_[:, None] == np.arange(self.shape_[0] * self.shape_[1])
        else:
            spread = np.linalg.norm(self._responses(), axis=-1).reshape(count, -1)
        shares = spread / np.maximum(spread.sum(axis=1, keepdims=True), 1e-12)
        return shares.reshape(count, *self.shape_[:2])

    def requirements(self) -> list[str]:
        """What pip must install for `transform`, beyond what every detector needs."""
        return []

    def _check_parameters(self) -> None:
        """Words and counts, by the settings that hold them. Their upper limits do not bind here."""
        from ids_mlflow.settings import PARAMETERS

        for key, setting in settings_of("method", type(self).__name__.lower()).items():
            if (rule := PARAMETERS[setting]).kind is not float:
                replace(rule, limits=(rule.limits[0], inf)).parse(key, getattr(self, key))

    def _responses(self) -> np.ndarray:
        """What each feature alone adds to the image."""
        return self.transform(np.eye(self.n_features_in_))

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

    def gram_of(block: slice) -> np.ndarray:
        rows = X[block].astype(np.float64)
        return rows.T @ rows

    parts = blocks(len(X), X.shape[1], max(_CELLS_PER_BLOCK, X.shape[1] ** 2))
    gram = np.asarray(sum(ordered_map(gram_of, parts, cores())))
    lengths = np.diag(gram)
    return np.maximum(lengths[:, None] + lengths - 2 * gram, 0) / len(X)


def _matrix(X: np.ndarray) -> np.ndarray:
    X = np.asarray(X, np.float32)
    if X.ndim != 2:
        raise DataError(f"imaging takes a matrix with a row per flow, not an array of {X.shape}")
    return X


def _finite(X: np.ndarray) -> np.ndarray:
    if not np.isfinite(X).all():
        raise DataError("imaging takes finite numbers; encode the rows first")
    return X
