"""How a worker of a sweep or study finds the store and the data."""

from collections.abc import Mapping
from typing import Any

import mlflow

from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import DataError
from ids_mlflow.workflows.stages import settle


def join_in(tracking_uri: str, settings: Mapping[str, Any], data_digest: str) -> Source:
    """The files on this machine."""
    if mlflow.get_tracking_uri() != tracking_uri:  # never so in the caller's own process
        mlflow.set_tracking_uri(tracking_uri)
    source = settle(settings)[1]
    if source.digest != data_digest:
        raise DataError(
            "this worker finds other data than the study's; give each machine the same files"
        )
    return source
