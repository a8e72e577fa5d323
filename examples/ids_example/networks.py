"""Networks: functions from the shape of an image and the number of classes to a Keras model."""

import keras
from keras import layers

_MOMENTUM = 0.9  # of batch normalisation. With 0.99, its statistics lag behind a short training.


def resnet(
    shape: tuple[int, ...], classes: int, blocks: int = 2, filters: int = 16, l2: float = 1e-5
) -> keras.Model:
    """Residual blocks of two convolutions, each of which halves the image."""

    def convolved(x: keras.KerasTensor, kernel: int, stride: int) -> keras.KerasTensor:
        penalty = keras.regularizers.L2(l2)
        x = layers.Conv2D(filters, kernel, stride, "same", kernel_regularizer=penalty)(x)
        return layers.BatchNormalization(momentum=_MOMENTUM)(x)

    x = images = keras.Input(shape)
    for _ in range(blocks):
        residual = convolved(layers.ReLU()(convolved(x, 3, 2)), 3, 1)
        x = layers.ReLU()(residual + convolved(x, 1, 2))
    # Flattened and not pooled, since a pixel's place says which feature it is.
    return keras.Model(images, layers.Dense(classes)(layers.Flatten()(x)))


def backbone(
    shape: tuple[int, ...],
    classes: int,
    application: str = "MobileNet",
    size: int = 32,
    weights: str | None = None,
) -> keras.Model:
    """One of Keras Applications, on images resized and mixed into the three channels it takes.

    `weights="imagenet"` downloads the pretrained ones.
    """
    body = getattr(keras.applications, application)(
        include_top=False, weights=weights, input_shape=(size, size, 3), pooling="avg"
    )
    for layer in body.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = _MOMENTUM
    adapter = [keras.Input(shape), layers.Resizing(size, size), layers.Conv2D(3, 1)]
    return keras.Sequential([*adapter, body, layers.Dense(classes)])
