"""IGTD: a layout in which pixel distances rank like feature distances."""

import numpy as np

from ids_mlflow.imaging.base import Imager, square_side, squared_distances

_MAX_SWEEPS = 30
_MIN_GAIN = 1e-5  # of the error, for another sweep to be worth it


class IGTD(Imager):
    """Swaps features between pixels until no swap brings the two rankings closer.

    Zhu et al., Scientific Reports 11, 2021, with the squared difference of ranks as the error.
    Spare pixels hold zeros and count as constant features.

    Parameters
    ----------
    image_size : pixels per side; by default the fewest that give each feature one

    Attributes
    ----------
    errors_ : before the first sweep over the pixels, and after each

    >>> IGTD().fit_transform(np.eye(7)).shape
    (7, 3, 3, 1)
    """

    def __init__(self, *, image_size: int | None = None) -> None:
        self.image_size = image_size

    def _fit(self, X: np.ndarray) -> None:
        side = square_side(X.shape[1], self.image_size)
        features = ranks(np.pad(X, [(0, 0), (0, side**2 - X.shape[1])]))
        pixels = ranks(np.indices((side, side)).reshape(2, -1))
        feature_at = np.arange(side**2)
        self.errors_ = [float(np.square(features - pixels).sum())]
        for _ in range(_MAX_SWEEPS):
            _sweep(features, pixels, feature_at)
            self.errors_.append(float(np.square(features - pixels).sum()))
            if self.errors_[-1] >= self.errors_[-2] * (1 - _MIN_GAIN):
                break
        self.shape_ = [side, side, 1]
        self.pixel_ = np.argsort(feature_at)[: X.shape[1]]


def ranks(X: np.ndarray) -> np.ndarray:
    """The matrix of the ranks of the distances between columns, as shares of all pairs."""
    from scipy.spatial.distance import squareform
    from scipy.stats import rankdata

    distances = squareform(squared_distances(X), checks=False)
    return squareform(rankdata(distances) / len(distances)).astype(np.float32)


def _sweep(features: np.ndarray, pixels: np.ndarray, feature_at: np.ndarray) -> None:
    """Give each pixel in turn its best swap, in place.

    Only the product of the two matrices changes in their squared difference, so all of a pixel's
    swaps are priced at once.
    """
    own = np.einsum("ij,ij->i", features, pixels)
    for at in range(len(pixels)):
        gains = (
            features @ pixels[at]
            + pixels @ features[at]
            - own[at]
            - own
            + 2 * features[at] * pixels[at]
        )
        best = int(gains.argmax())
        if best != at and gains[best] > 1e-4:
            own += (features[best] - features[at]) * (pixels[at] - pixels[best])
            pair, swapped = [at, best], [best, at]
            features[pair] = features[swapped]
            features[:, pair] = features[:, swapped]
            feature_at[pair] = feature_at[swapped]
            own[pair] = np.einsum("ij,ij->i", features[pair], pixels[pair])
