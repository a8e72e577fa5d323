"""Feature rows to images. Each method is a scikit-learn-style transformer, loaded on first use.

>>> import numpy as np
>>> from ids_mlflow.imaging import Gabor
>>> rows = np.random.default_rng(0).normal(size=(50, 41))
>>> Gabor(orientations=4).fit_transform(rows).shape
(50, 7, 7, 4)
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from ids_mlflow import components

METHODS = {
    name: method for name, method in components.METHODS.items() if method.classifier == "cnn"
}


def __getattr__(name: str) -> Any:
    for method, entry in METHODS.items():
        if entry.imager == name:
            return components.imager_class(method)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _AlsoEntryPoint(ModuleType):
    """`ids_mlflow.imaging` names both this package and the entry point, so it can be called."""

    def __call__(self, **parameters: Any) -> Any:
        return import_module("ids_mlflow.workflows.imaging").imaging(**parameters)


sys.modules[__name__].__class__ = _AlsoEntryPoint
