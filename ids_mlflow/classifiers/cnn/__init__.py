"""A network on images. Nothing outside this package imports Keras or TensorFlow."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from ids_mlflow._utils.distributions import pinned
from ids_mlflow.classifiers.base import Classifier, Training
from ids_mlflow.classifiers.cnn.export import exported
from ids_mlflow.classifiers.cnn.runtime import Runtime
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.storage import load_imager, save_imager


class CNN(Classifier):
    """Trained with Keras, and scored with LiteRT once it is exported.

    Attributes
    ----------
    network : from images to logits
    keras_model : the same for Keras; a loaded classifier has none
    """

    imager: Imager

    def __init__(
        self, imager: Imager, network: Callable[[np.ndarray], np.ndarray], keras_model: Any = None
    ) -> None:
        self.imager, self.network, self.keras_model = imager, network, keras_model

    @classmethod
    def fit(cls, training: Training) -> Self:
        with training.timed("loading_tensorflow"):
            from ids_mlflow.classifiers.cnn.backend import DEVICE, seeded
            from ids_mlflow.classifiers.cnn.loop import inference, train_network

        assert training.imager is not None
        with training.timed("training"), seeded(training.settings.seed):
            model, metrics = train_network(training, training.imager)
        self = cls(training.imager, inference(model), model)
        self.metrics, self.tags = metrics, {"ids.hardware.device": DEVICE}
        return self

    def export(self, features: np.ndarray) -> None:
        self.network = exported(self.keras_model, self.imager.transform(features))

    def logits(self, features: np.ndarray) -> np.ndarray:
        parts = self.imager.blocks(max(len(features), 1))
        return np.concatenate([self.network(self.imager.transform(features[p])) for p in parts])

    def requirements(self) -> list[str]:
        return [*pinned(["ai-edge-litert"]), *self.imager.requirements()]

    def save(self, folder: Path) -> None:
        assert isinstance(self.network, Runtime), "export it first"
        save_imager(self.imager, folder)
        (folder / "network.tflite").write_bytes(self.network.flatbuffer)
        if self.keras_model is not None:
            self.keras_model.save(folder / "network.keras")

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        return cls(load_imager(folder, method), Runtime((folder / "network.tflite").read_bytes()))
