"""TensorFlow and Keras, imported without their start-up chatter."""

import logging
import os

from ids_mlflow._utils.console import muted
from ids_mlflow._utils.parallel import cores

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Memory is taken as needed, so that parallel trials can share a GPU.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores()))
os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(min(2, cores())))
os.environ["KERAS_BACKEND"] = "tensorflow"

with muted():
    import keras
    import tensorflow as tf

    DEVICE = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"

for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)
tf.config.experimental.enable_op_determinism()

__all__ = ["DEVICE", "keras", "tf"]
