"""A user's transformer as an imager, held to the contract that a detector relies on."""

from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ids_mlflow._utils.bundle import Bundle
from ids_mlflow._utils.distributions import pinned, requirements_of
from ids_mlflow.components import Plugin
from ids_mlflow.errors import SettingsError, blamed_on
from ids_mlflow.imaging.base import Imager
from ids_mlflow.stored.state import read_record, write_record

_MAX_CELLS = 1 << 28  # features times pixels
_PROBES = 8


class PluginImager(Imager):
    """Runs the bundled code, in training as in a loaded model, so the two cannot differ.

    What the transformer has learnt is stored by skops, as JSON and arrays.
    """

    state_: bytes

    def __init__(self, plugin: Plugin, parameters: dict[str, Any], random_state: int = 0) -> None:
        self.plugin = plugin
        self.parameters = parameters
        self.random_state = random_state

    def requirements(self) -> list[str]:
        import skops.io

        held = {name.partition(".")[0] for name in skops.io.get_untrusted_types(data=self.state_)}
        return [*pinned(["skops"]), *self.plugin.code.requirements(), *requirements_of(held)]

    def save(self, folder: Path) -> None:
        (folder / "imager.skops").write_bytes(self.state_)
        about = {name: getattr(self, name) for name in ("n_features_in_", "shape_")}
        write_record(
            "Plugin", folder / "imager", about | {"modules": self.plugin.code.save(folder)}
        )

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        about = read_record("Plugin", folder / "imager")
        self = cls(Plugin.named(name, Bundle.read(folder, about["modules"])), {})
        self.n_features_in_, self.shape_ = about["n_features_in_"], about["shape_"]
        self.state_ = (folder / "imager.skops").read_bytes()
        with blamed_on(f"method={name} cannot be loaded"):
            self.transformer_ = self._restored()
        return self

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        import skops.io

        X = np.asarray(X, np.float32)
        self.n_features_in_ = X.shape[1]
        probes = X[np.linspace(0, len(X) - 1, _PROBES, dtype=int)]
        with blamed_on(f"method={self.plugin}"):
            transformer = clone(self.plugin.code.load()).set_params(**self.parameters)
            unseeded = [
                name
                for name, value in transformer.get_params().items()
                if name.rpartition("__")[2] == "random_state" and value is None
            ]
            transformer.set_params(**dict.fromkeys(unseeded, self.random_state))
            transformer.fit(X.copy(), y)
            images = _images(transformer, probes)
            self.shape_ = [*images.shape[1:]]
            if X.shape[1] * prod(self.shape_) > _MAX_CELLS:
                raise SettingsError(f"images of {self.shape_} are too large; make smaller ones")
            if not np.isfinite(images).all():
                raise SettingsError("it makes pixels that are not finite; guard its divisions")
            if not _alike(images, np.concatenate([_images(transformer, r[None]) for r in probes])):
                raise SettingsError(
                    "a row gets another image alone than in a batch; "
                    "learn scales and draw random numbers in fit, not in transform"
                )
        remedy = "keep to arrays, plain values and estimators in its attributes"
        with blamed_on(f"method={self.plugin} cannot be saved", remedy):
            self.state_ = skops.io.dumps(transformer)
            self.transformer_ = self._restored()
            if not _alike(images, _images(self.transformer_, probes)):
                raise SettingsError(f"its images change when it is loaded again; {remedy}")
        return self

    def _render(self, X: np.ndarray) -> np.ndarray:
        with blamed_on(f"method={self.plugin}"):
            return _images(self.transformer_, X)

    def _responses(self) -> np.ndarray:
        count = self.n_features_in_
        return self.transform(np.eye(count)) - self.transform(np.zeros((1, count)))

    def _restored(self) -> Any:
        import skops.io

        self.plugin.code.load()
        # Whoever trusts the model's code can trust the types in its state.
        return skops.io.loads(self.state_, skops.io.get_untrusted_types(data=self.state_))


def _images(transformer: Any, X: np.ndarray) -> np.ndarray:
    images = np.asarray(transformer.transform(X.copy()), np.float32)
    if images.ndim not in (3, 4) or len(images) != len(X) or not images.size:
        raise SettingsError(
            f"it turns {X.shape} into {images.shape}; "
            "return (rows, height, width) or (rows, height, width, channels)"
        )
    return images if images.ndim == 4 else images[..., None]


def _alike(images: np.ndarray, others: np.ndarray) -> bool:
    return images.shape == others.shape and np.allclose(
        images, others, rtol=0, atol=1e-4 * np.abs(images).max()
    )
