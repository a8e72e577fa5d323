"""The model that a URI stands for, and the next one when an alias moves."""

import re
import time
from queue import SimpleQueue
from threading import Event

from ids_mlflow._utils.console import say
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow.detection.watcher import Model
from ids_mlflow.errors import ModelError
from ids_mlflow.tracking.models import fetch_detector, model_uri
from ids_mlflow.tracking.registry import holder
from ids_mlflow.tracking.server import in_background

PULSE = 3.0  # seconds between two looks at the alias
_RETRY = 60.0  # before a version that failed to load is fetched again


class Champion:
    """Later models are loaded by a thread, so that scoring never waits for the store."""

    def __init__(self, model: str) -> None:
        self._given, self._closed = model, Event()
        self._alias = re.fullmatch("models:/([^/@]+)@([^/@]+)", model)
        self._loaded: SimpleQueue[Model] = SimpleQueue()
        self.first = _load(self._resolved())
        if self._alias:
            in_background(self._follow)

    def successor(self) -> Model | None:
        return None if self._loaded.empty() else self._loaded.get()

    def close(self) -> None:
        self._closed.set()

    def _resolved(self) -> str:
        if not self._alias:
            return model_uri(self._given)
        if version := holder(*self._alias.groups()):
            return f"models:/{version.name}/{version.version}"
        raise ModelError(f"no model has the alias {self._given}; check it and MLFLOW_TRACKING_URI")

    def _follow(self) -> None:
        current, failed = self.first.uri, dict[str, float]()
        while not self._closed.wait(PULSE):
            uri = None
            try:
                uri = self._resolved()
                if uri != current and time.monotonic() >= failed.get(uri, 0):
                    self._loaded.put(_load(uri))
                    current = uri
            except Exception as error:  # whatever it is, the old model goes on
                if uri:
                    if uri not in failed:
                        say(
                            without_passwords(f"Keeping the model, as {uri} fails to load: {error}")
                        )
                    failed[uri] = time.monotonic() + _RETRY


def _load(uri: str) -> Model:
    version = re.fullmatch(r"models:/[^/]+/(\d+)", uri)
    return Model(fetch_detector(uri), without_passwords(uri), version[1] if version else None)
