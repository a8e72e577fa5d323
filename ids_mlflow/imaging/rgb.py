"""The row as colours on a grid."""

import numpy as np

from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.gray import Gray


class RGB(Gray):
    """`Gray`'s grid on a scale from black through red and yellow to white.

    Siddiqi and Pak give no mapping. In this one, red covers the lowest third of a feature's range,
    green the middle and blue the top: 766 levels, and near values have near colours.

    >>> RGB().fit([[0], [3]]).transform([[2]]).ravel().tolist()
    [255.0, 255.0, 0.0]
    """

    def _fit(self, X: np.ndarray) -> None:
        super()._fit(X)
        self.shape_[2] = 3

    def _render(self, X: np.ndarray) -> np.ndarray:
        levels = Imager._render(self, np.rint(3 * self._levels(X)))
        return np.stack([np.clip(levels - start, 0, 255) for start in (0, 255, 510)], axis=-1)
