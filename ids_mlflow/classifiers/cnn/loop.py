"""The training loop: many steps per call into TensorFlow, on images made a block at a time."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from scipy.special import log_softmax

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.classifiers.base import Epoch, Training
from ids_mlflow.classifiers.cnn.backend import keras, tf
from ids_mlflow.classifiers.cnn.network import build_network
from ids_mlflow.errors import ModelError
from ids_mlflow.preprocessing.prior import DOUBT, Prior, is_level
from ids_mlflow.settings import Settings

_PIXELS_PER_BLOCK = 1 << 23
_MAX_VALIDATION_ROWS = 200_000  # per epoch; the final scores use them all
_WARM_UP = 0.1
_FEWEST_STEPS = 40  # per epoch, however low the effort: fewer would tell settings apart by luck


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
    sample = prepared.train.sample(max(100, _PIXELS_PER_BLOCK // pixels // 2))
    network = build_network(settings, images(sample.rows), classes)

    batch = min(settings.batch_size, len(train.rows))
    steps = int(np.clip(ceil(len(train.rows) / batch), settings.min_steps, settings.max_steps))
    steps = max(ceil(training.effort * steps), min(steps, _FEWEST_STEPS))
    run_steps = _compile(network, settings, batch, steps * settings.epochs)
    infer = inference(network)
    order = _Shuffle(len(train.rows), settings.seed)

    val, prior = prepared.val.sample(_MAX_VALIDATION_ROWS), Prior(prepared.train.y, train.y)
    # As the rate decays the network settles, so an earlier epoch's small lead is luck.
    doubt = DOUBT if settings.schedule == "cosine" else 0
    most_right = np.zeros(len(val.y), bool)
    for number in range(1, settings.epochs + 1):
        totals = np.zeros(2)
        for block in blocks(steps, batch * pixels, _PIXELS_PER_BLOCK):
            count = len(range(steps)[block])
            chosen = order.take(count * batch)
            x = images(train.rows[chosen]).reshape(count, batch, *shape)
            totals += run_steps(x, train.y[chosen].reshape(count, batch)).numpy()
        logits = np.concatenate([infer(images(val.rows[b])) for b in blocks(len(val.y), pixels)])
        weights = network.get_weights()
        if not all(np.isfinite(array).all() for array in (totals, logits, *weights)):
            raise ModelError(f"training diverged in epoch {number}; lower learning_rate")
        correction = prior.correction(logits, val.y, settings.prior_correction)
        most_right = max(most_right, correction.right, key=np.count_nonzero)
        if is_level(correction.right, most_right, doubt):
            best, best_epoch, best_weights = correction, number, weights
        training.on_epoch(_epoch(number, totals / steps, logits + correction.offsets, val.y))
    network.set_weights(best_weights)
    # In the last layer's bias, so that every form of the network has it.
    network.layers[-1].bias.assign_add(best.offsets)
    return network, {
        "best_epoch": best_epoch,
        "prior_correction": best.strength,
        "steps_per_epoch": steps,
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


class _Shuffle:
    """Positions in random order, without end. Each comes once before any comes again."""

    def __init__(self, rows: int, seed: int) -> None:
        self._all = np.arange(rows, dtype=np.int32)
        self._waiting = self._all[:0]
        self._rng = np.random.default_rng(seed)

    def take(self, count: int) -> np.ndarray:
        if rounds := max(0, ceil((count - len(self._waiting)) / len(self._all))):
            self._waiting = np.concatenate(
                [self._waiting, *(self._rng.permutation(self._all) for _ in range(rounds))]
            )
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken


def _compile(network: Any, settings: Settings, batch: int, total_steps: int) -> Any:
    """A function that takes a step per batch, and returns the sums of loss and accuracy."""
    rate = settings.learning_rate
    if settings.schedule == "cosine":
        warm_up = ceil(_WARM_UP * total_steps)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 20, max(1, total_steps - warm_up), warmup_target=rate, warmup_steps=warm_up
        )
    optimizer = keras.optimizers.Adam(
        rate, beta_2=settings.beta_2, weight_decay=settings.weight_decay or None
    )
    weights, smoothing = network.trainable_variables, settings.label_smoothing
    kernels = [weight for weight in weights if weight.ndim > 1]
    optimizer.exclude_from_weight_decay([w for w in weights if w.ndim <= 1] + kernels[-1:])
    optimizer.build(weights)

    def run_steps(images: Any, labels: Any) -> Any:
        def step(at: Any, totals: Any) -> tuple[Any, Any]:
            with tf.GradientTape() as tape:
                logits = network(images[at], training=True)
                spread = smoothing / logits.shape[1]
                truth = tf.one_hot(labels[at], logits.shape[1], 1 - smoothing + spread, spread)
                loss = -tf.reduce_sum(truth * tf.nn.log_softmax(logits)) / batch
                loss = sum(network.losses, loss)  # regularisers, and what layers add
            optimizer.apply(tape.gradient(loss, weights), weights)
            right = tf.argmax(logits, 1, tf.int32) == labels[at]
            return at + 1, totals + tf.stack([loss, tf.reduce_mean(tf.cast(right, tf.float32))])

        return tf.while_loop(
            lambda at, _: at < tf.shape(labels)[0], step, (0, tf.zeros(2)), parallel_iterations=1
        )[1]

    shapes = [
        tf.TensorSpec((None, batch, *network.input_shape[1:])),
        tf.TensorSpec((None, batch), tf.int32),
    ]
    return tf.function(run_steps, input_signature=shapes, autograph=False)
