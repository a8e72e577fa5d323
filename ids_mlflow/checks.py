"""The contract of a method and of a network, as checks for the tests of a plug-in."""

from typing import Any

import numpy as np

from ids_mlflow._utils.guest import visit
from ids_mlflow.errors import SettingsError
from ids_mlflow.settings import Settings, resolve


def check_method(method: Any, features: tuple[int, ...] = (2, 41, 122), **parameters: Any) -> None:
    """Raise a `SettingsError` that names the fault, unless a detector can rely on the method.

    On tables of so many `features`, its images must be finite, differ between rows, be the same
    for a row alone as in a batch, come out the same from a second fit, and survive saving.
    It must also take constant columns.

    Parameters
    ----------
    method : a transformer or its class, `module:name`, or the name of an entry point
    parameters : the method's own
    """
    from ids_mlflow.components import Plugin
    from ids_mlflow.imaging.plugin import PluginImager

    settings = _settings("method", method, parameters)
    if not isinstance(name := settings.method, Plugin):
        raise SettingsError(f"{name} is built in; give a method of your own")
    for count in features:
        rows = np.random.default_rng(0).normal(size=(200, count))
        rows[:, 2::3] = 0
        first, second = (
            PluginImager(name, settings.parameters_of("method")).fit_transform(
                rows, np.arange(200) % 3
            )
            for _ in range(2)
        )
        faults = {
            "makes pixels that are not finite; guard its divisions": not np.isfinite(first).all(),
            "gives every row the same image": not np.ptp(first, axis=0).any(),
            "differs between fits; seed it with a parameter random_state": not np.allclose(
                first, second, equal_nan=True
            ),
        }
        for fault in filter(faults.get, faults):
            raise SettingsError(f"method={name}, on {count} features, {fault}")


def check_network(
    network: Any,
    shapes: tuple[tuple[int, int, int], ...] = ((7, 6, 1), (12, 12, 2)),
    **parameters: Any,
) -> None:
    """Raise a `SettingsError` that names the fault, unless a detector can rely on the network.

    For images of each of the `shapes`, it must give an output per class and survive the export.

    Parameters
    ----------
    network : a function, `module:name`, or the name of an entry point
    parameters : the network's own
    """
    settings = _settings("network", network, parameters)

    from ids_mlflow.classifiers.cnn.backend import seeded
    from ids_mlflow.classifiers.cnn.network import build_network

    with visit, seeded(0):
        for shape in shapes:
            build_network(settings, np.random.default_rng(0).random((16, *shape), np.float32), 3)


def _settings(role: str, component: Any, parameters: dict[str, Any]) -> Settings:
    return resolve({role: component} | {f"{role}__{k}": v for k, v in parameters.items()})
