"""The classifier of `task=anomaly`, which has no attack to learn from."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from ids_mlflow.classifiers.base import Classifier, Training


class Abstain(Classifier):
    """It takes every flow for surely benign, and so leaves all alarms to the novelty score."""

    PARAMETERS: ClassVar[dict[str, object]] = {}

    @classmethod
    def fit(cls, training: Training) -> Self:
        self = cls()
        self.metrics, self.tags = {}, {}
        return self

    def logits(self, features: np.ndarray) -> np.ndarray:
        return np.tile(np.array([0, -100], np.float32), (len(features), 1))

    def requirements(self) -> list[str]:
        return []

    def save(self, folder: Path) -> None:
        """It has nothing to keep."""

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        return cls()
