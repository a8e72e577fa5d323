"""How unlike the benign training flows a flow is."""

from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ids_mlflow._utils.parallel import blocks

_HINGES = 512
_INPUTS = 4  # numeric features per hinge, on average
_RIDGE = 1e-5
_CONSTANT_SPREAD = 0.05  # given to a feature that never varies among benign flows
_BEND_ROWS = 2000


class Novelty:
    """The Mahalanobis distance from the benign flows, among random hinges of a few features each.

    Benign flows keep many piecewise-linear relations between their features almost exactly, and
    this distance is large where one is broken. It holds moments and quantiles, and no flow.

    Attributes
    ----------
    typical_ : the mean benign flow, which explanations compare with
    centre_, spread_ : standardise the numeric features on benign flows
    mix_, bends_ : a hinge is `max(features @ mix - bend, 0)`
    mean_, whiten_ : of the hinges
    """

    def fit(
        self,
        benign: np.ndarray,
        numeric: np.ndarray,
        weights: np.ndarray | None = None,
        seed: int = 0,
    ) -> Self:
        """`numeric` marks the features that are measurements, rather than categories."""
        rng = np.random.default_rng(seed)
        self.typical_ = np.average(benign, 0, weights).astype(np.float32)
        spread = np.where(np.ptp(benign, axis=0) > 0, benign.std(axis=0), _CONSTANT_SPREAD)
        self.centre_ = np.where(numeric, self.typical_, 0)
        self.spread_ = np.where(numeric, np.maximum(spread, 1e-6), 1)

        # In a wide table, every feature must still reach a few hinges.
        density = np.clip(_INPUTS / max(numeric.sum(), 1), 4 / _HINGES, 0.5)
        shape = len(numeric), _HINGES
        mix = rng.normal(size=shape) * (rng.random(shape) < density)
        sample = self._squashed(benign[rng.permutation(len(benign))[:_BEND_ROWS]]) @ mix
        scale = sample.std(axis=0) + 0.1
        bends = sample[rng.integers(len(sample), size=_HINGES), np.arange(_HINGES)]
        self.mix_, self.bends_ = (
            (mix / scale).astype(np.float32),
            (bends / scale).astype(np.float32),
        )

        hinges = self._hinges(benign).astype(np.float64)  # in float32 the factorisation fails
        shares = np.ones(len(benign)) if weights is None else weights
        self.mean_ = np.average(hinges, 0, weights).astype(np.float32)
        hinges -= self.mean_
        hinges *= np.sqrt(shares / shares.sum())[:, None]
        eye = np.eye(_HINGES)
        root = cholesky(hinges.T @ hinges + _RIDGE * eye)
        self.whiten_ = solve_triangular(root, eye).astype(np.float32)
        return self

    def score(self, features: np.ndarray) -> np.ndarray:
        distances = np.empty(len(features), np.float32)
        for block in blocks(len(features), _HINGES, 1 << 18):
            white = (self._hinges(features[block]) - self.mean_) @ self.whiten_
            distances[block] = np.sqrt(np.einsum("ij,ij->i", white, white))
        return distances

    def _hinges(self, features: np.ndarray) -> np.ndarray:
        return np.maximum(self._squashed(features) @ self.mix_ - self.bends_, 0)

    def _squashed(self, features: np.ndarray) -> np.ndarray:
        return np.arcsinh((features - self.centre_) / self.spread_)
