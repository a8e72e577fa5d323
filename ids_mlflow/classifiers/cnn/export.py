"""From a Keras model to one that LiteRT runs."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from ids_mlflow._utils.console import muted
from ids_mlflow.classifiers.cnn.runtime import Runtime
from ids_mlflow.errors import ModelError


def exported(model: Any, images: np.ndarray) -> Runtime:
    """Checked against Keras on these images."""
    with tempfile.TemporaryDirectory() as folder, muted(), redirect_stdout(io.StringIO()):
        path = Path(folder, "network.tflite")
        model.export(str(path), format="litert", verbose=False)
        flatbuffer = path.read_bytes()
    runtime, expected = Runtime(flatbuffer), np.asarray(model(images))
    # A GPU multiplies with fewer digits, so this is loose; a faulty export is wrong by far more.
    if not np.allclose(
        runtime(images), expected, rtol=0, atol=1e-2 * max(1, np.abs(expected).max())
    ):
        raise ModelError(
            "the exported network disagrees with Keras; update tensorflow and ai-edge-litert"
        )
    return runtime
