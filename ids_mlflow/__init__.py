"""Intrusion detection by images, tracked with MLflow.

Each entry point is a function here: `ids_mlflow.train(method="gabor", dataset="nsl-kdd")`.
They load on first use, because MLflow imports this package for its plugins.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "IdsClassifier",
    "IdsMlflowError",
    "Registered",
    "Result",
    "calibrate",
    "compare",
    "evaluate",
    "imaging",
    "predict",
    "preprocess",
    "register",
    "sweep",
    "train",
    "watch",
]
# The module of each export that is no entry point.
_HOMES = {
    "Detector": "detection.detector",
    "IdsClassifier": "estimator",
    "IdsMlflowError": "errors",
    "Registered": "tracking.registry",
    "Result": "workflows.result",
}


def __getattr__(name: str) -> Any:
    if name == "imaging":  # both a subpackage and, when called, the entry point
        return import_module("ids_mlflow.imaging")
    if name in __all__:
        return getattr(import_module(f"ids_mlflow.{_HOMES.get(name, f'workflows.{name}')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
