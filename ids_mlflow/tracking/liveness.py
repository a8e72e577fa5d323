"""Tell the runs that are alive from those that were left RUNNING, and end the latter."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
from filelock import FileLock, Timeout
from mlflow.exceptions import MlflowException

from ids_mlflow._utils import cache
from ids_mlflow.tracking.store import client


def close_dead_runs() -> None:
    """End the runs whose process on this machine was killed outright, or lost the server."""
    for path in _signs().glob("*.lock"):
        with suppress(Timeout), FileLock(path, blocking=False):
            end_if_running(path.name.split(".")[0])
            with suppress(OSError):
                path.unlink()


def end_if_running(run_id: str) -> None:
    with suppress(MlflowException):  # it may have been deleted
        run = client().get_run(run_id)
        if run.info.status == "RUNNING":
            if "ids.trial_state" in run.data.tags:
                client().set_tag(run_id, "ids.trial_state", "dead")
            client().set_terminated(run_id, "KILLED")


@contextmanager
def sign_of_life(run_id: str) -> Iterator[None]:
    """A lock, which the system releases however the process ends."""
    path = _signs() / f"{run_id}.{os.getpid()}.lock"
    with FileLock(path):
        yield
    path.unlink(missing_ok=True)


def _signs() -> Path:
    folder = cache.root() / "running" / cache.digest(mlflow.get_tracking_uri())
    folder.mkdir(parents=True, exist_ok=True)
    return folder
