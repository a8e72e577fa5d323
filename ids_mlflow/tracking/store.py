"""The tracking store: open it quietly and safely, and find runs in it."""

import os
from collections.abc import Callable
from functools import cache as once
from typing import Any, TypeVar, cast

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from ids_mlflow._utils import cache
from ids_mlflow._utils.guest import environment, errors_only, while_visiting
from ids_mlflow._utils.plaintext import redacted
from ids_mlflow._utils.writable import check_cache
from ids_mlflow.errors import ModelError
from ids_mlflow.tracking.database import prepare_store
from ids_mlflow.tracking.internals import active_experiment
from ids_mlflow.tracking.server import Server, Watched

while_visiting(
    environment,
    MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false",
    MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
    MLFLOW_LOG_UV_FILES="false",
)
if "MLFLOW_LOGGING_LEVEL" not in os.environ:
    while_visiting(errors_only, "mlflow", "alembic")

T = TypeVar("T")


def client() -> MlflowClient:
    return _client(mlflow.get_tracking_uri(), mlflow.get_registry_uri())


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def server() -> Server | None:
    """The tracking server, unless the store is opened directly."""
    uri = mlflow.get_tracking_uri()
    return _server(uri) if is_server(uri) else None


def watched(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Call one of MLflow's functions, and give up if the server is lost, as `client()` does."""
    remote = server()
    return remote.call(function, *args, **kwargs) if remote else function(*args, **kwargs)


_server = once(Server)


@once
def _client(uri: str, registry: str) -> MlflowClient:
    # Two processes that set up one store at once would race.
    check_cache()
    cache.root().mkdir(parents=True, exist_ok=True)
    with FileLock(cache.root() / "tracking.lock"):
        for url in {uri, registry}:
            prepare_store(url)
        opened = MlflowClient(uri, registry)
    if not is_server(uri):
        return opened
    _server(uri).check()
    return cast(MlflowClient, Watched(opened, _server(uri)))


def get_run(run_id: str) -> Run:
    try:
        return client().get_run(run_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        store = redacted(mlflow.get_tracking_uri())
        raise ModelError(
            f"there is no run {run_id!r} in {store}; check the id and MLFLOW_TRACKING_URI"
        ) from error


def current_experiment() -> str:
    client()
    active = mlflow.active_run()
    return active.info.experiment_id if active else active_experiment() or "0"


def search(experiment: str, condition: str) -> list[Run]:
    """All pages of the runs that meet the condition, newest first."""
    return watched(
        mlflow.search_runs,
        [experiment],
        condition,
        order_by=["start_time DESC"],
        output_format="list",
    )


def children(parent: str) -> list[Run]:
    return search(get_run(parent).info.experiment_id, f"tags.mlflow.parentRunId = '{parent}'")
