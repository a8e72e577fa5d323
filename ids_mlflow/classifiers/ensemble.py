"""The CNN and boosted trees together. They err on different flows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy.special import log_softmax

from ids_mlflow.classifiers.base import Classifier, Training
from ids_mlflow.classifiers.boosting import Boosting
from ids_mlflow.classifiers.cnn import CNN
from ids_mlflow.stored.state import read_record, write_record

_VALIDATION_CELLS = 8_000_000
# Towards equal weights, in nats: a handful of wrong validation rows must not set them.
_PULL = 30


@dataclass
class Ensemble(Classifier):
    """A weighted sum of their log probabilities. The weights' sum is an inverse temperature."""

    PARAMETERS: ClassVar = Boosting.PARAMETERS

    cnn: CNN
    trees: Boosting
    weights: np.ndarray = field(default_factory=lambda: np.full(2, 0.5))

    def __post_init__(self) -> None:
        self.imager = self.cnn.imager

    @classmethod
    def fit(cls, training: Training) -> Self:
        self, prepared = cls(CNN.fit(training), Boosting.fit(training)), training.prepared
        with training.timed("training"):
            val = prepared.val.take(prepared.val.y < len(prepared.trained_classes))
            val = val.sample(_VALIDATION_CELLS // len(prepared.encoder.features_))
            self.weights = pooling_weights(self._opinions(prepared.features(val.rows)), val.y)
        shares = dict(zip(("weight/cnn", "weight/boosting"), self.weights.tolist(), strict=True))
        self.metrics, self.tags = self.trees.metrics | self.cnn.metrics | shares, self.cnn.tags
        return self

    def export(self, features: np.ndarray) -> None:
        self.cnn.export(features)

    def logits(self, features: np.ndarray) -> np.ndarray:
        return self._opinions(features) @ self.weights

    def requirements(self) -> list[str]:
        return self.cnn.requirements() + self.trees.requirements()

    def save(self, folder: Path) -> None:
        self.cnn.save(folder)
        self.trees.save(folder)
        write_record("Ensemble", folder / "ensemble", {"weights": self.weights})

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        members = CNN.load(folder, method), Boosting.load(folder, method)
        return cls(*members, **read_record("Ensemble", folder / "ensemble"))

    def _opinions(self, features: np.ndarray) -> np.ndarray:
        """(rows, classes, members)"""
        return log_softmax(np.dstack([m.logits(features) for m in (self.cnn, self.trees)]), axis=1)


def pooling_weights(opinions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Those with the least log loss, which makes the pooled probabilities calibrated."""
    from scipy.optimize import minimize

    equal, truth = np.full(2, 0.5), (np.arange(len(y)), y)

    def loss(weights: np.ndarray) -> float:
        pooled = log_softmax(opinions @ weights, axis=1)
        return _PULL * np.square(weights - equal).sum() - pooled[truth].sum()

    return minimize(loss, equal, bounds=[(0, None)] * 2).x
