"""TensorFlow and Keras, imported without their start-up chatter and seeded without a trace."""

import gc
import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import numpy as np

from ids_mlflow._utils.console import muted
from ids_mlflow._utils.guest import environment, errors_only, random_states_kept, while_visiting
from ids_mlflow._utils.parallel import cores
from ids_mlflow.errors import SettingsError

# These are read once, when TensorFlow starts.
with (
    patch.dict(os.environ, KERAS_BACKEND="tensorflow"),
    environment(
        TF_CPP_MIN_LOG_LEVEL=3,
        TF_FORCE_GPU_ALLOW_GROWTH="true",  # so that parallel trials can share a GPU
        TF_NUM_INTRAOP_THREADS=cores(),
        TF_NUM_INTEROP_THREADS=min(2, cores()),
    ),
    muted(),
):
    import keras
    import tensorflow as tf

    # Neither library has a public way to read these settings, or to undo them.
    from keras.src.backend.common import global_state
    from tensorflow.python.framework import config

    DEVICE = "GPU" if tf.config.list_logical_devices("GPU") else "CPU"

while_visiting(errors_only, "tensorflow", "absl")
_training, _trainings = threading.RLock(), count()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """A new Keras session with deterministic operations. The caller's own comes back after it."""
    if (backend := keras.backend.backend()) != "tensorflow":
        raise SettingsError(
            f"Keras runs on {backend} in this process, and the CNN needs TensorFlow; "
            "use the command line or a new process, or method=boosting"
        )
    if next(_trainings) % 4 == 3:
        gc.collect()  # the graphs of the last few; it takes as long as a short trial's steps
    with (
        _training,
        random_states_kept(),
        patch.object(global_state, "GLOBAL_STATE_TRACKER", threading.local()),
    ):
        # Keras draws its seeds from Python's. TensorFlow's own stream could not be put back.
        random.seed(seed)
        np.random.seed(seed)
        was_deterministic = config.is_op_determinism_enabled()
        config.enable_op_determinism()
        try:
            yield
        finally:
            if not was_deterministic:
                config.disable_op_determinism()


__all__ = ["DEVICE", "keras", "seeded", "tf"]
