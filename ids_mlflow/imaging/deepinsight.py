"""DeepInsight: similar features get neighbouring pixels."""

import numpy as np

from ids_mlflow.imaging.base import Imager, square_side, squared_distances


class DeepInsight(Imager):
    """Embeds the features in 2D and maps the smallest rectangle round them to pixels.

    Sharma, Vans, Shigemizu, Boroevich and Tsunoda, Scientific Reports 9, 2019. There, features
    that meet on a pixel are averaged, which on flow tables merges most of them. By default each
    feature gets the nearest pixel that it can have to itself.

    Parameters
    ----------
    image_size : pixels per side; by default the fewest that give each feature one
    layout : "kernel-pca" (RBF), "pca" or "tsne"
    collisions : "assign" or "average"
    random_state : seeds t-SNE

    >>> DeepInsight().fit_transform(np.eye(10)).shape
    (10, 4, 4, 1)
    """

    pixel_: np.ndarray

    def __init__(
        self,
        *,
        image_size: int | None = None,
        layout: str = "kernel-pca",
        collisions: str = "assign",
        random_state: int = 0,
    ) -> None:
        self.image_size = image_size
        self.layout = layout
        self.collisions = collisions
        self.random_state = random_state

    def _fit(self, X: np.ndarray) -> None:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        shared = {"assign": False, "average": True}[self.collisions]
        side = (shared and self.image_size) or square_side(X.shape[1], self.image_size)
        self.shape_ = [side, side, 1]
        # Rounded, or the last bits would settle ties, and another thread count give another layout.
        places = np.round(_upright(self._embed(squared_distances(X))) * (side - 1), 3)
        if shared:
            self.pixel_ = places.round().astype(int) @ [side, 1]
        else:
            grid = np.indices((side, side)).reshape(2, -1).T
            self.pixel_ = linear_sum_assignment(cdist(places, grid, "sqeuclidean"))[1]

    def _render(self, X: np.ndarray) -> np.ndarray:
        return super()._render(X) if self.collisions == "assign" else X @ self._placement()

    def _placement(self) -> np.ndarray:
        """The matrix that takes a row to its flat image."""
        on_pixel = self.pixel_[:, None] == np.arange(self.shape_[0] * self.shape_[1])
        return (on_pixel / np.maximum(on_pixel.sum(axis=0), 1)).astype(np.float32)

    def _embed(self, distances: np.ndarray) -> np.ndarray:
        from sklearn.decomposition import KernelPCA

        if len(distances) < 3 or not distances.any():
            return np.zeros((len(distances), 2))
        if self.layout == "tsne":
            from sklearn.manifold import TSNE

            perplexity = min(30, (len(distances) - 1) / 3)
            tsne = TSNE(
                metric="precomputed",
                init="random",
                perplexity=perplexity,
                random_state=self.random_state,
            )
            return tsne.fit_transform(np.sqrt(distances))
        # Once centred, -distances / 2 is the linear kernel, whose kernel PCA is plain PCA.
        kernel = {"kernel-pca": np.exp(-distances), "pca": -distances / 2}[self.layout]
        return KernelPCA(2, kernel="precomputed", eigen_solver="dense").fit_transform(kernel)


def _upright(points: np.ndarray) -> np.ndarray:
    """The points in the unit square that their smallest enclosing rectangle becomes."""
    import cv2

    points = points / (np.abs(points).max() or 1)
    angle = np.radians(cv2.minAreaRect(points.astype(np.float32))[2])
    turned = points @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return (turned - turned.min(axis=0)) / np.maximum(np.ptp(turned, axis=0), 1e-6)
