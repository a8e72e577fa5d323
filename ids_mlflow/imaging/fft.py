"""The row's spectrum as an image."""

from math import isqrt

import numpy as np
from scipy import fft

from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging.base import Imager, square_side


class FFT(Imager):
    """The discrete Fourier transform of the zero-padded row, reshaped to a square.

    As compared by Siddiqi and Pak, 2022, with 5,184 points. The two channels are ours: the real
    and the imaginary part, so that nothing of the row is lost.

    Parameters
    ----------
    points : a square number; by default the smallest that covers the row

    >>> FFT(points=5184).fit_transform(np.ones((1, 122))).shape
    (1, 72, 72, 2)
    """

    def __init__(self, *, points: int | None = None) -> None:
        self.points = points

    def _fit(self, X: np.ndarray) -> None:
        points = self.points or square_side(X.shape[1]) ** 2
        if isqrt(points) ** 2 != points or points < X.shape[1]:
            raise SettingsError(
                f"fft_points={points} must be a square number of {X.shape[1]} or more"
            )
        self.shape_ = [isqrt(points), isqrt(points), 2]

    def _render(self, X: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(fft.fft(X, self.shape_[0] ** 2)).view(np.float32)
