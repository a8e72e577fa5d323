"""The networks. They pad every convolution and pooling, so they fit an image of any size."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from ids_mlflow.settings import Settings


class Architecture(NamedTuple):
    kernels: tuple[int, ...]
    filters: tuple[int, ...]
    dense_widths: tuple[int, ...]
    # The hidden layers that dropout follows: convolutions counted from 0, dense ones from -1.
    dropout_after: tuple[int, ...]


ARCHITECTURES = {
    "conv3": Architecture((3, 3, 3), (16, 16, 16), (128, 64), dropout_after=(1, 2, -2, -1)),
    "id-ie-cnn": Architecture((3, 5), (6, 16), (120, 80), dropout_after=(-1,)),
}


def build_network(settings: "Settings", images: np.ndarray, classes: int) -> Any:
    """A Keras model from images to logits. `images` are training images, to scale pixels by."""
    from ids_mlflow.networks.backend import keras

    layers, architecture = keras.layers, ARCHITECTURES[settings.network]
    stack = [keras.Input(images.shape[1:]), _pixel_scaling(images, settings.pixel_scaling)]

    def add_dropout(layer: int) -> None:
        if settings.dropout and layer in architecture.dropout_after:
            stack.append(layers.Dropout(settings.dropout))

    pools = {"max": layers.MaxPooling2D, "average": layers.AveragePooling2D}
    for at, (kernel, filters) in enumerate(
        zip(architecture.kernels, settings.filters, strict=True)
    ):
        stride = 2 if settings.pooling == "stride" and at < 2 else 1
        stack.append(layers.Conv2D(filters, kernel, stride, "same", activation=settings.activation))
        if settings.pooling in pools and at < 2:
            stack.append(pools[settings.pooling](2, padding="same"))
        add_dropout(at)
    stack.append(layers.Flatten())
    for at, width in enumerate(settings.dense_widths, -len(settings.dense_widths)):
        stack.append(layers.Dense(width, settings.activation))
        add_dropout(at)
    return keras.Sequential([*stack, layers.Dense(classes)], name=settings.network)


def _pixel_scaling(images: np.ndarray, kind: str) -> Any:
    from ids_mlflow.networks.backend import keras

    if kind == "unit":
        centre, spread = np.full(images.shape[1:], images.min()), np.ptp(images)
    else:
        centre = images.mean(axis=0)
        spread = (images - centre).std()
    variance = np.full(centre.shape, max(float(spread), 1e-6) ** 2)
    return keras.layers.Normalization((1, 2, 3), mean=centre.tolist(), variance=variance.tolist())
