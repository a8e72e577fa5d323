"""Put any network between our pixel scaling and a last layer whose bias can take the prior."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ids_mlflow.classifiers.cnn.backend import keras
from ids_mlflow.classifiers.cnn.export import exported
from ids_mlflow.components import Plugin, network_function
from ids_mlflow.errors import SettingsError, blamed_on
from ids_mlflow.settings import Settings

# The users' networks, with their parameters and shapes, that this process has seen to be savable.
_savable: set[str] = set()


def build_network(settings: Settings, images: np.ndarray, classes: int) -> Any:
    """A Keras model from images to logits. `images` are training images, to scale pixels by."""
    name, shape, parameters = settings.network, images.shape[1:], settings.parameters_of("network")
    source, scaling = keras.Input(shape), _pixel_scaling(images, settings.pixel_scaling)
    if not isinstance(name, Plugin):
        body = network_function(name)(shape, classes, **parameters)
        return keras.Sequential([source, scaling, *body.layers], name=name)

    with blamed_on(f"network={name}"):
        body = network_function(name)(shape, classes, **parameters)
        if not isinstance(body, keras.Model):
            raise SettingsError(f"it returns a {type(body).__name__}; return a Keras model")
        model = _with_logits(source, scaling, body, images[:16], classes)
    if (key := repr((name.code.digest, parameters, shape, classes))) not in _savable:
        with blamed_on(f"network={name} cannot be saved"), tempfile.TemporaryDirectory() as folder:
            exported(model, images[:16])
            model.save(Path(folder, "network.keras"))
        _savable.add(key)
    return model


def _with_logits(source: Any, scaling: Any, body: Any, images: np.ndarray, classes: int) -> Any:
    said = np.asarray(body(scaling(images)))
    if said.shape != (len(images), classes):
        raise SettingsError(f"it gives {said.shape[1:]} per image; end it with Dense({classes})")
    output = body(scaling(source))
    if (said >= 0).all() and np.allclose(said.sum(axis=1), 1, atol=1e-3):  # it ends in a softmax
        output = keras.ops.log(output + 1e-20)
    offset = keras.layers.Dense(classes, kernel_initializer="identity", trainable=False)
    return keras.Model(source, offset(output))


def _pixel_scaling(images: np.ndarray, kind: str) -> Any:
    if kind == "unit":
        centre, spread = np.full(images.shape[1:], images.min()), np.ptp(images)
    else:
        centre = images.mean(axis=0)
        spread = (images - centre).std()
    variance = np.full(centre.shape, max(float(spread), 1e-6) ** 2)
    return keras.layers.Normalization((1, 2, 3), mean=centre.tolist(), variance=variance.tolist())
