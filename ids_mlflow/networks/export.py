"""A trained network in the two forms that a model holds."""

import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ids_mlflow._utils.console import muted


def to_litert(network: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder, muted(), redirect_stdout(io.StringIO()):
        path = Path(folder, "network.tflite")
        network.export(str(path), format="litert", verbose=False)
        return path.read_bytes()


def save_keras(network: Any, folder: Path) -> None:
    network.save(folder / "network.keras")
