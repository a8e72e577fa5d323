"""The row as gray levels on a grid."""

import numpy as np

from ids_mlflow.imaging.base import Imager, near_square

_PUBLISHED_GRIDS = {117: (13, 9), 78: (13, 6)}


class Gray(Imager):
    """Scales each feature to the levels 0..255 and fills a grid row by row, then with zeros.

    As compared by Siddiqi and Pak, 2022, with their grids for 117 and 78 features.

    >>> Gray().fit([[0, 0, 0], [1, 2, 4]]).transform([[1, 1, 9]])[0, ..., 0].tolist()
    [[255.0, 128.0], [255.0, 0.0]]
    """

    def _fit(self, X: np.ndarray) -> None:
        self.low_ = X.min(axis=0)
        span = X.max(axis=0) - self.low_
        self.gain_ = np.divide(255, span, out=np.zeros_like(span), where=span > 1e-30)
        self.shape_ = [*(_PUBLISHED_GRIDS.get(X.shape[1]) or near_square(X.shape[1])), 1]
        self.pixel_ = np.arange(X.shape[1])

    def _render(self, X: np.ndarray) -> np.ndarray:
        return super()._render(np.rint(self._levels(X)))

    def _levels(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.clip((X - self.low_) * self.gain_, 0, 255)
