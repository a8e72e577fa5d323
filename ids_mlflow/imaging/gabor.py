"""DeepInsight images, filtered by a bank of Gabor kernels."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging.deepinsight import DeepInsight

_MAX_OPERATOR_CELLS = 1 << 27
_MAX_DENSE_CELLS = 1 << 16  # up to here, multiplying by the zeros is faster than skipping them


class Gabor(DeepInsight):
    """A channel per kernel, as `cv2.filter2D` gives it for `cv2.getGaborKernel`'s real kernels.

    Siddiqi and Pak, Computers, Materials & Continua, 2022, who use one kernel. Placing and
    filtering are both linear, so `fit` filters each feature's pixel once and `transform` is one
    matrix product.

    Parameters
    ----------
    kernel_size, wavelength, sigma : in pixels
    orientation, phase : in degrees
    aspect_ratio : of the Gaussian envelope
    orientations : so many are spread evenly over 180 degrees, from `orientation` on
    scales : so many wavelengths, each twice the last, with sigma in proportion

    The others are `DeepInsight`'s.

    Attributes
    ----------
    kernels_ : (channels, kernel_size, kernel_size)
    """

    def __init__(
        self,
        *,
        image_size: int | None = None,
        layout: str = "kernel-pca",
        collisions: str = "assign",
        kernel_size: int = 3,
        wavelength: float = 4.0,
        orientation: float = 0.0,
        aspect_ratio: float = 1.0,
        sigma: float = 0.5,
        phase: float = 0.0,
        orientations: int = 2,
        scales: int = 1,
        random_state: int = 0,
    ) -> None:
        super().__init__(
            image_size=image_size, layout=layout, collisions=collisions, random_state=random_state
        )
        self.kernel_size = kernel_size
        self.wavelength = wavelength
        self.orientation = orientation
        self.aspect_ratio = aspect_ratio
        self.sigma = sigma
        self.phase = phase
        self.orientations = orientations
        self.scales = scales

    def _fit(self, X: np.ndarray) -> None:
        import cv2

        self.__dict__.pop("_matrix", None)
        super()._fit(X)
        self.kernels_ = np.array(
            [
                cv2.getGaborKernel(
                    (self.kernel_size, self.kernel_size),
                    self.sigma * 2**scale,
                    np.radians(self.orientation + 180 * turn / self.orientations),
                    self.wavelength * 2**scale,
                    self.aspect_ratio,
                    np.radians(self.phase),
                    cv2.CV_32F,
                )
                for scale in range(self.scales)
                for turn in range(self.orientations)
            ]
        )
        self.shape_[2] = len(self.kernels_)
        if X.shape[1] * prod(self.shape_) > _MAX_OPERATOR_CELLS:
            raise SettingsError(
                f"images of {self.shape_} are too large; take fewer pixels or kernels"
            )
        impulses = self._placement().reshape(-1, *self.shape_[:2])
        responses = np.array(
            [[cv2.filter2D(image, -1, k) for k in self.kernels_] for image in impulses]
        )
        # A narrow envelope leaves denormal numbers, which slow a product many times over.
        responses[np.abs(responses) < 1e-20] = 0
        matrix = sparse.csr_array(responses.transpose(2, 3, 1, 0).reshape(-1, len(impulses)))
        self.weights_, self.sources_, self.starts_ = matrix.data, matrix.indices, matrix.indptr

    def _render(self, X: np.ndarray) -> np.ndarray:
        matrix = self._matrix
        return X @ matrix.T if isinstance(matrix, np.ndarray) else (matrix @ X.T).T

    @cached_property
    def _matrix(self) -> Any:
        shape = len(self.starts_) - 1, self.n_features_in_
        matrix = sparse.csr_array((self.weights_, self.sources_, self.starts_), shape)
        return matrix.toarray() if prod(shape) <= _MAX_DENSE_CELLS else matrix
