"""What the classifiers share that learn from the encoded rows themselves, without images."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ids_mlflow.classifiers.base import Classifier, Training
from ids_mlflow.preprocessing.prior import Prior
from ids_mlflow.settings.parameter import Parameter
from ids_mlflow.stored.formats import RECORDS
from ids_mlflow.stored.state import read_record, write_record

_MAX_CELLS = 200_000_000
_FEWEST_ROWS = 10_000  # however low the effort: so few are quick anyway


class Tabular(Classifier):
    """A subclass lists what it learns, as arrays or JSON values, in `stored/formats.py`."""

    PARAMETERS: ClassVar[dict[str, Parameter]]  # given as method__NAME
    offsets_: np.ndarray  # the prior correction

    @classmethod
    def fit(cls, training: Training) -> Self:
        prepared, settings, self = training.prepared, training.settings, cls()
        most = _MAX_CELLS // len(prepared.encoder.features_)
        wanted = max(_FEWEST_ROWS, int(training.effort * len(training.rows.y)))
        train, val = training.rows.sample(min(most, wanted)), prepared.val.sample(most)
        # A row that balancing has repeated is learnt once, with a weight.
        rows, first, weights = np.unique(train.rows, return_index=True, return_counts=True)
        with training.timed("training"):
            parameters = {
                k: v for k, v in settings.parameters_of("method").items() if k in cls.PARAMETERS
            }
            self._fit(prepared.features(rows), train.y[first], weights, settings.seed, **parameters)
            correction = Prior(prepared.train.y, train.y).correction(
                self._logits(prepared.features(val.rows)),
                val.y,
                settings.prior_correction,
            )
        self.offsets_, self.tags = correction.offsets, {}
        self.metrics = {"rows/fitted": len(train.y), "prior_correction": correction.strength}
        return self

    def logits(self, features: np.ndarray) -> np.ndarray:
        if not len(features):
            return np.empty((0, len(self.offsets_)), np.float32)
        return self._logits(features) + self.offsets_

    def requirements(self) -> list[str]:
        return []

    def save(self, folder: Path) -> None:
        record = type(self).__name__
        state = {name: getattr(self, name) for name in RECORDS[record].values()}
        write_record(record, folder / record.lower(), state)

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        self = cls()
        vars(self).update(read_record(cls.__name__, folder / cls.__name__.lower()))
        return self

    @abstractmethod
    def _fit(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int, **parameters: Any
    ) -> None: ...

    @abstractmethod
    def _logits(self, X: np.ndarray) -> np.ndarray: ...
