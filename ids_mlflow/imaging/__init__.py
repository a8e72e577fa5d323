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
from typing import Any, NamedTuple


class Method(NamedTuple):
    transformer: str  # in the module of the method's name
    # Passed to the constructor, less the method's name: gabor_sigma is Gabor(sigma=...).
    settings: tuple[str, ...] = ()


_LAYOUT = ("image_size", "layout", "collisions")
_KERNELS = "kernel_size wavelength orientation aspect_ratio sigma phase orientations scales"

METHODS = {
    "gabor": Method("Gabor", (*_LAYOUT, *(f"gabor_{name}" for name in _KERNELS.split()))),
    "deepinsight": Method("DeepInsight", _LAYOUT),
    "pad": Method("Pad", ("pad_length",)),
    "square": Method("Square"),
    "gray": Method("Gray"),
    "rgb": Method("RGB"),
    "fft": Method("FFT", ("fft_points",)),
    "stft": Method("STFT", ("stft_window", "stft_hop", "stft_scale")),
    "igtd": Method("IGTD", ("image_size",)),
}


def transformer(method: str) -> Any:
    return getattr(import_module(f"{__name__}.{method}"), METHODS[method].transformer)


def __getattr__(name: str) -> Any:
    for method, entry in METHODS.items():
        if entry.transformer == name:
            return transformer(method)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _AlsoEntryPoint(ModuleType):
    """`ids_mlflow.imaging` names both this package and the entry point, so it can be called."""

    def __call__(self, **parameters: Any) -> Any:
        return import_module("ids_mlflow.workflows.imaging").imaging(**parameters)


sys.modules[__name__].__class__ = _AlsoEntryPoint
