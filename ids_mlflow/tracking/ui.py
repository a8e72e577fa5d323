"""How to get to the MLflow UI."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
from mlflow.exceptions import MlflowException

from ids_mlflow.errors import StoreError
from ids_mlflow.tracking.store import client, current_experiment, is_server

_COLUMNS = [
    "params.`method`",
    *(f"metrics.`{key}`" for key in ("val_macro_f1", "test_macro_f1", "test_accuracy", "test_fpr")),
    *(f"params.`{name}`" for name in ("dataset", "split")),
    "attributes.`Duration`",
]
_NAME = "attributes.`Run Name`"
# A width, here with room for a child run's name, counts only for a column that is in the order.
_STATE = {
    "selectedColumns": _COLUMNS,
    "columnOrder": [_NAME, *_COLUMNS],
    "columnWidths": {_NAME: 290} | dict.fromkeys(_COLUMNS, 115),
}


def link(experiment: str, port: int = 5000) -> str:
    """To the runs table. Without the workflow type, the UI opens in its GenAI mode."""
    uri = mlflow.get_tracking_uri()
    parts = urlsplit(uri if is_server(uri) else f"http://127.0.0.1:{port}")
    base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    address = f"{base}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    # The table shows no scores unless a saved view selects them.
    now = int(time.time() * 1000)
    view = {"name": "Scores", "createdAt": now, "updatedAt": now, "state": json.dumps(_STATE)}
    with suppress(MlflowException, StoreError):  # a shared server may not allow it
        client().set_experiment_tag(experiment, "mlflow.sharedViewState.ids", json.dumps(view))
        address += "&viewStateShareKey=ids"
    return address


def directions(experiment: str) -> str:
    if is_server(mlflow.get_tracking_uri()):
        return f"UI:    {link(experiment)}"
    return f"UI:    run `{command()} ui`, then open {link(experiment)}"


def command() -> str:
    """This program as the user can type it, whether or not its environment is active."""
    script = Path(sys.executable).with_name("ids-mlflow")
    return shlex.quote(
        str(script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script)
    )


def serve(port: int) -> None:
    """Become an MLflow server for the current store, unless that is a server already."""
    uri = mlflow.get_tracking_uri()
    client()
    print(f"Open {link(current_experiment(), port)}", flush=True)
    if not is_server(uri):
        # In the environment, so that a password in the URI is not on a command line.
        environment = {
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            **os.environ,
            "MLFLOW_BACKEND_STORE_URI": uri,
        }
        server = f"-m mlflow server --host 127.0.0.1 --port {port} --workers 1".split()
        if os.name == "posix":
            os.execve(sys.executable, [sys.executable, *server], environment)
        sys.exit(subprocess.call([sys.executable, *server], env=environment))
