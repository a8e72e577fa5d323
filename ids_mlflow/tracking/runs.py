"""A run that is logged in few requests, and that never stays RUNNING."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock, Timeout
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from ids_mlflow import cache
from ids_mlflow.parameter import as_text
from ids_mlflow.plaintext import without_passwords
from ids_mlflow.plugins.context import IdsRunContext
from ids_mlflow.tracking.store import client, get_run

_MAX_VALUE_LENGTH = 5000


class Run:
    def __init__(self, run_id: str, folder: Path) -> None:
        run = get_run(run_id)
        self.id, self.experiment = run_id, run.info.experiment_id
        self.folder = folder  # what is put here is uploaded when the run ends
        self._logged = set(run.data.params)

    def params(self, values: Mapping[str, Any]) -> None:
        """Those that the launcher has logged stay as they were typed; they cannot be changed."""
        new = [Param(key, _text(value)) for key, value in values.items() if key not in self._logged]
        client().log_batch(self.id, params=new)
        self._logged |= values.keys()

    def tags(self, values: Mapping[str, Any]) -> None:
        client().log_batch(
            self.id, tags=[RunTag(key, _text(value)) for key, value in values.items()]
        )

    def metrics(
        self, values: Mapping[str, float], step: int = 0, model_id: str | None = None
    ) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(key, float(value), now, step, model_id=model_id) for key, value in values.items()
        ]
        client().log_batch(self.id, metrics=metrics)

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name


@contextmanager
def tracked(
    entry_point: str, name: str, parent: str | None = None, resume: str | None = None
) -> Iterator[Run]:
    """The launcher's run, a child of `parent` or of the active run, or a new one.

    With `resume`, that run is reopened; the launcher's then only points to it.
    """
    client()
    close_dead_runs()
    if resume and (launched := os.environ.pop("MLFLOW_RUN_ID", None)):
        client().set_tag(launched, "mlflow.runName", f"{name} (resumed)")
        client().set_tag(launched, "ids.resumes", resume)
    elsewhere = parent is not None and mlflow.active_run() is None
    run_id = mlflow.start_run(
        resume,
        experiment_id=get_run(parent).info.experiment_id if parent else None,
        nested=mlflow.active_run() is not None,
        parent_run_id=parent if elsewhere else None,
    ).info.run_id
    status = "FAILED"
    with _sign_of_life(run_id), tempfile.TemporaryDirectory() as folder:
        try:
            run = Run(run_id, Path(folder))
            # Context providers do not tag a run that the launcher made.
            tags = {"ids.entry_point": entry_point, **IdsRunContext().tags()}
            run.tags(tags if _named_by_user(run_id) else {"mlflow.runName": name, **tags})
            yield run
            if any(run.folder.iterdir()):
                client().log_artifacts(run_id, folder)
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        except Exception as error:
            with suppress(MlflowException):
                client().set_tag(run_id, "ids.error", _text(f"{type(error).__name__}: {error}"))
            raise
        finally:
            mlflow.end_run(status)


def close_dead_runs() -> None:
    """End the runs whose process on this machine was killed outright."""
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
def _sign_of_life(run_id: str) -> Iterator[None]:
    """A lock, which the system releases however the process ends."""
    path = _signs() / f"{run_id}.{os.getpid()}.lock"
    with FileLock(path):
        yield
    path.unlink(missing_ok=True)


def _signs() -> Path:
    folder = cache.root() / "running" / cache.digest(mlflow.get_tracking_uri())
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _named_by_user(run_id: str) -> bool:
    """As with `mlflow run --run-name`. MLflow's own names are like `calm-owl-123`."""
    from mlflow.utils import name_utils

    first, _, rest = (get_run(run_id).info.run_name or "").partition("-")
    return not (first in name_utils._GENERATOR_PREDICATES and rest.rpartition("-")[2].isdigit())


def _text(value: Any) -> str:
    return without_passwords(as_text(value))[:_MAX_VALUE_LENGTH]
