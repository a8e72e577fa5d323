"""The training loop: many steps per call into TensorFlow, on images made a block at a time."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from itertools import count
from math import ceil
from typing import Any

import numpy as np
from scipy.special import log_softmax

from ids_mlflow._utils.parallel import blocks, ordered_map
from ids_mlflow.classifiers.base import Epoch, Training
from ids_mlflow.classifiers.cnn.backend import keras, tf
from ids_mlflow.classifiers.cnn.network import build_network
from ids_mlflow.classifiers.cnn.sampler import Sampler
from ids_mlflow.errors import ModelError
from ids_mlflow.preprocessing.prior import DOUBT, Prior, is_level
from ids_mlflow.settings import Settings

_PIXELS_PER_BLOCK = 1 << 21
_SCALING_PIXELS = 1 << 22  # of the images that the pixel scaling is taken from
_MAX_VALIDATION_ROWS = 200_000  # per epoch; the final scores use them all
_WARM_UP = 0.1
_FEWEST_STEPS = 40  # per epoch, however low the effort: fewer would tell settings apart by luck
# Once an epoch of so many steps gains so little on validation, the schedule skips to its end.
_LONG_EPOCH, _LEAST_GAIN, _LAST_EPOCHS = 1000, 0.02, 2


def train_network(
    training: Training, images_of: Callable[[np.ndarray], np.ndarray]
) -> tuple[Any, dict[str, float]]:
    """The Keras model, at the epoch and prior correction that the validation rows choose."""
    prepared, settings, train = training.prepared, training.settings, training.rows

    def images(rows: np.ndarray) -> np.ndarray:
        made = images_of(prepared.features(rows))
        # Checked here, since on some processors a ReLU turns NaN into zero and hides it.
        if not np.isfinite(made.sum()):
            raise ModelError(
                f"training diverged: method={settings.method} made pixels that are not finite; "
                "change its settings" + ", or set planes=false" * settings.planes
            )
        return made

    shape, classes = images(train.rows[:1]).shape[1:], len(prepared.trained_classes)
    pixels = int(np.prod(shape))
    sample = prepared.train.sample(max(100, _SCALING_PIXELS // pixels))
    network = build_network(settings, images(sample.rows), classes)

    batch = min(settings.batch_size, len(train.rows))
    steps = int(np.clip(ceil(len(train.rows) / batch), settings.min_steps, settings.max_steps))
    steps = max(ceil(training.effort * steps), min(steps, _FEWEST_STEPS))
    run_steps, infer = _compile(network, settings, batch), inference(network)
    sampler = Sampler(len(train.rows), batch, settings.seed)

    def run_epoch(place: int) -> tuple[int, np.ndarray]:
        """The steps taken, and their mean loss and accuracy."""
        drawn, row_weights = sampler.draw(steps, settings.min_steps)
        rates = _rates(settings, (place + np.arange(len(drawn)) / len(drawn)) / settings.epochs)

        def made(block: slice) -> tuple[slice, np.ndarray]:
            return block, images(train.rows[drawn[block].ravel()]).reshape(-1, batch, *shape)

        totals = np.zeros(2)
        # A step keeps about one core busy, so the next images are made meanwhile.
        parts = blocks(len(drawn), batch * pixels, _PIXELS_PER_BLOCK)
        with closing(ordered_map(made, parts)) as ready:
            for block, x in ready:
                sums, errors = run_steps(x, train.y[drawn[block]], row_weights[block], rates[block])
                totals += sums.numpy()
                if settings.importance_sampling:
                    sampler.update(drawn[block], errors.numpy())
        return len(drawn), totals / [len(drawn), row_weights.sum()]

    val, prior = prepared.val.sample(_MAX_VALIDATION_ROWS), Prior(prepared.train.y, train.y)
    # As the rate decays the network settles, so an earlier epoch's small lead is luck.
    decays = settings.schedule == "cosine"
    most_right, least_loss = np.zeros(len(val.y), bool), np.inf
    places, all_steps = deque(range(settings.epochs)), 0  # in the schedule
    for number in count(1):
        taken, means = run_epoch(places.popleft())
        all_steps += taken
        parts = (val.rows[block] for block in blocks(len(val.y), pixels, _PIXELS_PER_BLOCK))
        logits = np.concatenate([infer(x) for x in ordered_map(images, parts)])
        weights = network.get_weights()
        if not all(np.isfinite(array).all() for array in (means, logits, *weights)):
            raise ModelError(f"training diverged in epoch {number}; lower learning_rate")
        correction = prior.correction(logits, val.y, settings.prior_correction)
        most_right = max(most_right, correction.right, key=np.count_nonzero)
        if is_level(correction.right, most_right, DOUBT * decays):
            best, best_epoch, best_weights = correction, number, weights
        epoch = _epoch(number, means, logits + correction.offsets, val.y)
        training.on_epoch(epoch)
        loss = epoch.metrics.get("val_loss", 0)
        if decays and taken >= _LONG_EPOCH and loss > (1 - _LEAST_GAIN) * least_loss:
            places = deque(places, _LAST_EPOCHS)
        least_loss = min(least_loss, loss)
        if not places:
            break
    network.set_weights(best_weights)
    # In the last layer's bias, so that every form of the network has it.
    network.layers[-1].bias.assign_add(best.offsets)
    return network, {
        "best_epoch": best_epoch,
        "prior_correction": best.strength,
        "steps_per_epoch": all_steps / number,
        "weights": network.count_params(),
    }


def inference(network: Any) -> Callable[[np.ndarray], np.ndarray]:
    images = tf.TensorSpec((None, *network.input_shape[1:]))
    return tf.function(network, input_signature=[images], autograph=False)


def _epoch(number: int, training: np.ndarray, logits: np.ndarray, y: np.ndarray) -> Epoch:
    logs, known = log_softmax(logits, axis=1), y < logits.shape[1]
    metrics = dict(zip(("loss", "accuracy"), training.tolist(), strict=True))
    metrics["val_accuracy"] = float((logits.argmax(axis=1) == y).mean())
    if known.any():
        metrics["val_loss"] = float(-logs[known, y[known]].mean())
    return Epoch(number, metrics, y, np.exp(logs))


def _rates(settings: Settings, progress: np.ndarray) -> np.ndarray:
    """The learning rates at these shares of the training."""
    rising = 0.05 + 0.95 * progress / _WARM_UP
    falling = (1 + np.cos(np.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2
    shares = np.where(progress < _WARM_UP, rising, falling)
    if settings.schedule == "constant":
        shares[:] = 1
    return (settings.learning_rate * shares).astype(np.float32)


def _compile(network: Any, settings: Settings, batch: int) -> Any:
    """A function that takes a step per batch.

    It returns the sum of their losses and the weight of the right rows; and each row's error.
    """
    optimizer = keras.optimizers.Adam(
        settings.learning_rate, beta_2=settings.beta_2, weight_decay=settings.weight_decay or None
    )
    weights, smoothing = network.trainable_variables, settings.label_smoothing
    kernels = [weight for weight in weights if weight.ndim > 1]
    optimizer.exclude_from_weight_decay([w for w in weights if w.ndim <= 1] + kernels[-1:])
    optimizer.build(weights)

    def run_steps(images: Any, labels: Any, row_weights: Any, rates: Any) -> Any:
        def step(at: Any, totals: Any, errors: Any) -> tuple[Any, Any, Any]:
            with tf.GradientTape() as tape:
                logs = tf.nn.log_softmax(network(images[at], training=True))
                spread = smoothing / logs.shape[1]
                truth = tf.one_hot(labels[at], logs.shape[1], 1 - smoothing + spread, spread)
                loss = -tf.reduce_sum(truth * logs * row_weights[at, :, None]) / batch
                loss = sum(network.losses, loss)  # regularisers, and what layers add
            optimizer.learning_rate = rates[at]
            optimizer.apply(tape.gradient(loss, weights), weights)
            right = tf.cast(tf.argmax(logs, 1, tf.int32) == labels[at], tf.float32)
            totals += tf.stack([loss, tf.reduce_sum(right * row_weights[at])])
            return at + 1, totals, errors.write(at, tf.reduce_sum(abs(tf.exp(logs) - truth), 1) / 2)

        steps = tf.shape(labels)[0]
        start = 0, tf.zeros(2), tf.TensorArray(tf.float32, steps)
        _, totals, errors = tf.while_loop(
            lambda at, *_: at < steps, step, start, parallel_iterations=1
        )
        return totals, errors.stack()

    shapes = [
        tf.TensorSpec((None, batch, *network.input_shape[1:])),
        tf.TensorSpec((None, batch), tf.int32),
        tf.TensorSpec((None, batch)),
        tf.TensorSpec((None,)),
    ]
    return tf.function(run_steps, input_signature=shapes, autograph=False)
