"""Log a detector as an MLflow model, and fetch one."""

import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

import ids_mlflow
from ids_mlflow._utils.distributions import pinned
from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.storage import load_detector, save_detector
from ids_mlflow.errors import ModelError
from ids_mlflow.stored.formats import FORMAT, LOADER_MODULE
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.store import client, get_run, watched

# What any detector imports to score. The package is on no index, so the model carries its code.
_REQUIREMENTS = "filelock mlflow numpy pandas platformdirs pyarrow scikit-learn scipy tqdm".split()


class Logged(NamedTuple):
    uri: str
    id: str | None  # none if the store did not take the model, which then is a folder
    kilobytes: float  # of what scoring loads


def log_detector(run: Run, detector: Detector, folder: Path) -> Logged:
    """`folder` is named `detector`, and may hold the files of an earlier save."""
    assert run.outbox, "only a tracked run logs a model"
    save_detector(detector, folder)
    # No input schema: MLflow would enforce it, and refuse columns that the detector can read.
    options = ParamSchema([ParamSpec(name, "boolean", False) for name in ("details", "explain")])
    # The run may need the files after the caller has removed them.
    copy = shutil.copytree(folder, run.folder.with_name(folder.name))
    model: dict[str, Any] = {
        "loader_module": LOADER_MODULE,
        "data_path": str(copy),
        "code_paths": [str(Path(ids_mlflow.__file__).parent)],
        "pip_requirements": sorted({*pinned(_REQUIREMENTS), *detector.requirements()}),
        "signature": ModelSignature(
            outputs=Schema([ColSpec("string", "prediction")]), params=options
        ),
        "metadata": {"format": FORMAT, **metadata_of(detector)},
    }
    run.save_model = _without_example()(partial(mlflow.pyfunc.save_model, **model))
    words = [detector.origin.method, run.data.params.get("dataset", detector.origin.dataset)]
    name = "-".join([*(word[:40] for word in safe_names(words)), run.id[:6]])
    size = sum(path.stat().st_size for path in folder.iterdir() if path.suffix != ".keras")
    with _without_example():
        # As `pyfunc.log_model` does, which takes no run's id and so cannot change threads.
        logged = run.outbox.send(
            partial(Model.log, None, mlflow.pyfunc, name=name, run_id=run.id, **model)
        )
        run.outbox.flush()
    if not logged.done() or logged.exception():
        # The run goes on to its scores. When it ends, it keeps them with the model, and fails.
        return Logged(str(run.refuge / "model"), None, size / 1000)
    info = logged.result()
    run.tags({"model_uri": info.model_uri})
    return Logged(info.model_uri, info.model_id, size / 1000)


def metadata_of(detector: Detector) -> dict[str, list[str]]:
    return {"classes": detector.classes, "columns": detector.encoder.names_}


def logged_metadata(uri: str) -> dict[str, Any]:
    """Empty if the model is lost."""
    with suppress(MlflowException, OSError):
        return watched(Model.load, uri).metadata or {}
    return {}


@contextmanager
def _without_example() -> Iterator[None]:
    """An example would put a user's flow into the model."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        yield


@contextmanager
def detector_folder(model: str | None = None) -> Iterator[Path]:
    """A scratch folder for a detector: empty, or with a copy of a logged model's."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "detector")
        if model is None:
            folder.mkdir()
        else:
            shutil.copytree(_download(model, Path(scratch, "model")), folder)
        yield folder


def fetch_detector(model: str) -> Detector:
    with detector_folder(model) as folder:
        return load_detector(folder)


def model_uri(model: str) -> str:
    """A run's id stands for its model."""
    if not re.fullmatch("[0-9a-f]{32}", model):
        return model
    if uri := get_run(model).data.tags.get("model_uri"):
        return uri
    raise ModelError(f"run {model} logged no model; give a finished train or sweep run")


def _download(model: str, to: Path) -> Path:
    root = Path(model).expanduser()
    if not root.is_dir():
        client()
        try:
            root = Path(
                watched(mlflow.artifacts.download_artifacts, model_uri(model), dst_path=str(to))
            )
        except (MlflowException, OSError) as error:
            raise ModelError(
                f"cannot fetch the model {model!r} ({error}); check it and MLFLOW_TRACKING_URI"
            ) from error
    flavor = (
        Model.load(root).flavors.get("python_function", {}) if (root / "MLmodel").exists() else {}
    )
    if flavor.get("loader_module") != LOADER_MODULE:
        raise ModelError(f"{model} is not a model of ids-mlflow; give the model_uri of a train run")
    return root / flavor["data"]


def run_of(model: str) -> "mlflow.entities.Run | None":
    """The run that logged a model, if this store has it."""
    with suppress(MlflowException, ModelError):
        return get_run(Model.load(model_uri(model)).run_id or "")
    return None
