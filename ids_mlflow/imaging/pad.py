"""ID-IE-CNN's images: the row, padded with noise until it fills a grid."""

from itertools import count
from math import isqrt

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ids_mlflow.errors import SettingsError
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.duplicates import hash_rows

_NEAR_SQUARE = 1.5  # width over height


def grid_of(cells: int) -> tuple[int, int] | None:
    """The squarest grid of exactly so many cells. A prime has none."""
    heights = (height for height in range(isqrt(cells), 1, -1) if cells % height == 0)
    return next(((height, cells // height) for height in heights), None)


class Pad(Imager):
    """Appends standard normal values and reshapes.

    From "Intrusion detection algorithm based on image enhanced convolutional neural network".
    Here the noise is a function of the row and the seed, so that a flow always scores the same.

    Parameters
    ----------
    length : values to append; by default the fewest that give a near-square grid

    >>> Pad().fit_transform(np.ones((1, 41))).shape
    (1, 6, 7, 1)
    """

    def __init__(self, *, length: int | None = None, random_state: int = 0) -> None:
        self.length = length
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> None:
        features = X.shape[1]
        if self.length is None:
            grids = filter(None, map(grid_of, count(features)))
            grid = next(grid for grid in grids if grid[1] <= _NEAR_SQUARE * grid[0])
        elif exact := grid_of(features + self.length):
            grid = exact
        else:
            raise SettingsError(
                f"pad_length={self.length} makes {features + self.length} values, a prime number, "
                "which fills no grid; give another length"
            )
        self.shape_ = [*grid, 1]
        self.pixel_ = np.arange(features)

    def _render(self, X: np.ndarray) -> np.ndarray:
        length = self.shape_[0] * self.shape_[1] - X.shape[1]
        # Rounded first: another processor may give a feature another last bit.
        seeds = hash_rows(np.rint(X * 64) + np.float32(0))
        streams = np.random.SeedSequence(self.random_state).generate_state(length, np.uint64)
        bits = pd.util.hash_array((seeds[:, None] ^ streams).ravel(), categorize=False)
        noise = ndtri(((bits >> np.uint64(12)) + 0.5) / 2**52).astype(np.float32)
        return np.hstack([X, noise.reshape(len(X), length)])
