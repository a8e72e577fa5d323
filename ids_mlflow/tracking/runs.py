"""A run that is logged in few requests, never stays RUNNING, and outlives its store."""

import gc
import os
import re
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunInfo, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import say
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow._utils.writable import check_database, check_writable, obstacle
from ids_mlflow.errors import StoreError
from ids_mlflow.settings.parameter import as_text
from ids_mlflow.stored.state import write_json
from ids_mlflow.tracking.liveness import close_dead_runs, sign_of_life
from ids_mlflow.tracking.machine import machine_tags
from ids_mlflow.tracking.outbox import Outbox
from ids_mlflow.tracking.server import impatient
from ids_mlflow.tracking.store import client, get_run, server

_MAX_VALUE_LENGTH = 5000
# These say nothing about a training's settings, so they stop a sweep or study, and use up no turn.
OUTAGES = (OSError, MlflowException, StoreError)


class RunData(NamedTuple):
    params: dict[str, str]
    metrics: dict[str, float]  # the last value of each
    tags: dict[str, str]


class Run:
    def __init__(self, run_id: str, folder: Path, outbox: Outbox | None = None) -> None:
        run = get_run(run_id)
        self.id, self.experiment = run_id, run.info.experiment_id
        self.folder = folder  # what is put here is uploaded when the run ends
        self.outbox = outbox
        self.save_model: Callable[[Path], object] | None = None
        self.data, self._store = RunData(dict(run.data.params), {}, {}), MlflowClient()

    @property
    def refuge(self) -> Path:
        """Where the run's work goes if the store does not take it."""
        return (cache.root() if obstacle(Path("unlogged")) else Path.cwd()) / "unlogged" / self.id

    def send(self, call: Callable[[MlflowClient], object]) -> None:
        if self.outbox:
            self.outbox.send(partial(call, self._store))
        else:
            call(self._store)

    def params(self, values: Mapping[str, Any]) -> None:
        """Those that the launcher has logged stay as they were typed; they cannot be changed."""
        new = {key: _text(value) for key, value in values.items() if key not in self.data.params}
        self.data.params.update(new)
        self.send(lambda store: store.log_batch(self.id, params=[Param(*p) for p in new.items()]))

    def tags(self, values: Mapping[str, Any]) -> None:
        new = {key: _text(value) for key, value in values.items()}
        self.data.tags.update(new)
        self.send(lambda store: store.log_batch(self.id, tags=[RunTag(*t) for t in new.items()]))

    def metrics(
        self, values: Mapping[str, float], step: int = 0, model_id: str | None = None
    ) -> None:
        now, new = int(time.time() * 1000), {key: float(value) for key, value in values.items()}
        self.data.metrics.update(new)
        metrics = [Metric(key, value, now, step, model_id=model_id) for key, value in new.items()]
        self.send(lambda store: store.log_batch(self.id, metrics=metrics))

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def keep(self) -> str:
        """Save the run's work in its refuge, and return the words that say so."""
        self.refuge.mkdir(parents=True, exist_ok=True)
        if self.save_model:
            self.save_model(self.refuge / "model")
        shutil.copytree(self.folder, self.refuge / "artifacts", dirs_exist_ok=True)
        write_json(self.refuge / "run.json", self.data._asdict())
        if self.save_model:
            return f"the model is kept in {self.refuge / 'model'}, beside its metrics and artifacts"
        return f"the metrics and artifacts are kept in {self.refuge}"


@contextmanager
def tracked(
    entry_point: str, name: str, parent: str | None = None, resume: str | None = None
) -> Iterator[Run]:
    """The launcher's run, a child of `parent` or of the active run, or a new one.

    With `resume`, that run is reopened; the launcher's then only points to it.
    """
    check_database(mlflow.get_tracking_uri())
    client()
    close_dead_runs()
    if resume and (launched := os.environ.pop("MLFLOW_RUN_ID", None)):
        client().set_tag(launched, "mlflow.runName", f"{name} (resumed)")
        client().set_tag(launched, "ids.resumes", resume)
    with closing(Outbox(server())) as outbox, tempfile.TemporaryDirectory() as scratch:
        info, status, run = _start(parent, resume), "FAILED", None
        with sign_of_life(info.run_id):
            try:
                run = Run(info.run_id, Path(scratch, "artifacts"), outbox)
                run.folder.mkdir()
                _check_artifact_folder(info.artifact_uri)
                # Context providers do not tag a run that the launcher made.
                tags = {"ids.entry_point": entry_point, **machine_tags()}
                run.tags(
                    tags if _named_by_user(info.run_name) else {"mlflow.runName": name, **tags}
                )
                yield run
                _finish(run, outbox)
                status = "FINISHED"
            except BaseException as error:
                if isinstance(error, KeyboardInterrupt):
                    status = "KILLED"
                    # If it fell inside an SQLite write, its frames hold a cursor, and so the lock.
                    traceback.clear_frames(error.__traceback__)
                    gc.collect()
                elif run:
                    run.tags({"ids.error": f"{type(error).__name__}: {error}"})
                outbox.flush(patient=False)
                if run and run.save_model and outbox.failure and not run.refuge.exists():
                    say(f"The run was cut short; {run.keep()}")
                raise
            finally:
                # If this leaves the run RUNNING, the next one on this machine ends it.
                with impatient(0, 1 if outbox.lost else 15), suppress(MlflowException):
                    mlflow.end_run(status)


def _start(parent: str | None, resume: str | None) -> RunInfo:
    active = mlflow.active_run()
    above = parent or (active.info.run_id if active else None)
    experiment = get_run(above).info.experiment_id if above else None
    with impatient(retries=3, seconds=15):
        return mlflow.start_run(
            resume, experiment, nested=active is not None, parent_run_id=None if active else parent
        ).info


def _check_artifact_folder(uri: str) -> None:
    if is_local_uri(uri, is_tracking_or_registry_uri=False):
        folder = Path(local_file_uri_to_path(uri))
        # That is <experiment>/<run>/artifacts, and models go to <experiment>/models.
        remedy = "choose an experiment that keeps them elsewhere"
        check_writable("the artifacts", remedy, folder, folder.parent.with_name("models"))


def _finish(run: Run, outbox: Outbox) -> None:
    if has_files := any(run.folder.iterdir()):
        run.send(lambda store: store.log_artifacts(run.id, str(run.folder)))
    run.send(lambda store: None if outbox.failure else store.set_terminated(run.id, "FINISHED"))
    outbox.flush()
    if outbox.failure:
        kept = run.keep() if has_files or run.save_model else "mend that and repeat the command"
        raise StoreError(f"{outbox.failure}; {kept}")


def _named_by_user(name: str | None) -> bool:
    """As with `mlflow run --run-name`. MLflow's own names are like `calm-owl-123`."""
    return not re.fullmatch(r"[a-z]+-[a-z]+-\d{1,3}|", name or "")


def _text(value: Any) -> str:
    return without_passwords(as_text(value))[:_MAX_VALUE_LENGTH]
