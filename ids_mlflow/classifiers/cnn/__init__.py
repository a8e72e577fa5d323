"""A network on images. Nothing outside this package imports Keras or TensorFlow."""

from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np

from ids_mlflow._utils.distributions import pinned
from ids_mlflow._utils.parallel import blocks, cores, ordered_map
from ids_mlflow.classifiers.base import Classifier, Training
from ids_mlflow.classifiers.cnn.export import exported
from ids_mlflow.classifiers.cnn.planes import Planes
from ids_mlflow.classifiers.cnn.runtime import Runtime
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.storage import load_imager, save_imager
from ids_mlflow.stored.state import load_state, save_state

_PIXELS_PER_BLOCK = 1 << 17  # of a plane; all three stay in the processor's cache
_PLANES_CELLS = 12_000_000  # of the rows that the planes are fitted on


class CNN(Classifier):
    """Trained with Keras, and scored with LiteRT once it is exported.

    Attributes
    ----------
    planes : the views of a row that the imager draws; without them it draws the row alone
    network : from `images` to logits
    keras_model : the same for Keras; a loaded classifier has none
    """

    imager: Imager
    network: Callable[[np.ndarray], np.ndarray]
    keras_model: Any = None

    def __init__(self, imager: Imager, planes: Planes | None) -> None:
        self.imager, self.planes = imager, planes

    @classmethod
    def fit(cls, training: Training) -> Self:
        with training.timed("loading_tensorflow"):
            from ids_mlflow.classifiers.cnn.backend import DEVICE, seeded
            from ids_mlflow.classifiers.cnn.loop import inference, train_network

        assert training.imager is not None
        with training.timed("training"), seeded(training.settings.seed):
            training.prepared.keep_features_if_small()
            self = cls(training.imager, _planes(training) if training.settings.planes else None)
            self.keras_model, self.metrics = train_network(training, self.images)
        self.network, self.tags = inference(self.keras_model), {"ids.hardware.device": DEVICE}
        return self

    def images(self, features: np.ndarray) -> np.ndarray:
        """What the network takes: the imager's channels for one plane after another."""
        if (planes := self.planes) is None:
            return self.imager.transform(features)
        height, width, channels = self.imager.shape_
        images = np.empty((len(features), height, width, 3 * channels), np.float32)
        # A pixel's channels move as one item, which is several times faster than one by one.
        pixel = np.dtype((np.void, 4 * channels))

        def draw(block: slice) -> None:
            drawn = [self.imager.transform(plane) for plane in planes.transform(features[block])]
            np.concatenate([each.view(pixel) for each in drawn], -1, images[block].view(pixel))

        list(ordered_map(draw, self._blocks(len(features)), cores()))
        return images

    def export(self, features: np.ndarray) -> None:
        self.network = exported(self.keras_model, self.images(features))

    def logits(self, features: np.ndarray) -> np.ndarray:
        parts = self._blocks(max(len(features), 1))
        return np.concatenate([self.network(self.images(features[p])) for p in parts])

    def requirements(self) -> list[str]:
        return [*pinned(["ai-edge-litert"]), *self.imager.requirements()]

    def save(self, folder: Path) -> None:
        assert isinstance(self.network, Runtime), "export it first"
        save_imager(self.imager, folder)
        if self.planes is not None:
            save_state(self.planes, folder / "planes")
        (folder / "network.tflite").write_bytes(self.network.flatbuffer)
        if self.keras_model is not None:
            self.keras_model.save(folder / "network.keras")

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        has_planes = (folder / "planes.json").exists()
        planes = load_state(Planes, folder / "planes") if has_planes else None
        self = cls(load_imager(folder, method), planes)
        self.network = Runtime((folder / "network.tflite").read_bytes())
        return self

    def _blocks(self, rows: int) -> Iterator[slice]:
        return blocks(rows, prod(self.imager.shape_), _PIXELS_PER_BLOCK)


def _planes(training: Training) -> Planes:
    prepared = training.prepared
    rows = training.unbalanced.sample(_PLANES_CELLS // len(prepared.encoder.features_))
    return Planes().fit(prepared.features(rows.rows), rows.y)
