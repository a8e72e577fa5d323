"""The built-in networks. They pad every convolution and pooling, so they fit any image."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ids_mlflow.classifiers.cnn.backend import keras


def _convolutions_then_dense(
    kernels: Sequence[int],
    shrink: int,  # what each of the first two convolutions divides the image's sides by
    dropout_after: Sequence[int],  # convolutions counted from 0, hidden dense layers from -1
    shape: tuple[int, ...],
    classes: int,
    *,
    filters: Sequence[int],
    dense_widths: Sequence[int],
    dropout: float,
    activation: str,
    pooling: str,
) -> Any:
    layers, stack = keras.layers, [keras.Input(shape)]

    def add_dropout(layer: int) -> None:
        if dropout and layer in dropout_after:
            stack.append(layers.Dropout(dropout))

    pools = {"max": layers.MaxPooling2D, "average": layers.AveragePooling2D}
    for at, (kernel, count) in enumerate(zip(kernels, filters, strict=True)):
        stride = shrink if pooling == "stride" and at < 2 else 1
        stack.append(layers.Conv2D(count, kernel, stride, "same", activation=activation))
        if pooling in pools and at < 2:
            stack.append(pools[pooling](shrink, padding="same"))
        add_dropout(at)
    stack.append(layers.Flatten())
    for at, width in enumerate(dense_widths, -len(dense_widths)):
        stack.append(layers.Dense(width, activation))
        add_dropout(at)
    return keras.Sequential([*stack, layers.Dense(classes)])


conv1 = partial(_convolutions_then_dense, (3,), 3, (-2, -1))
conv3 = partial(_convolutions_then_dense, (3, 3, 3), 2, (1, 2, -2, -1))
id_ie_cnn = partial(_convolutions_then_dense, (3, 5), 2, (-1,))
