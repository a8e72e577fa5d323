"""How to get to the MLflow UI."""

import os
import shlex
import sys
from pathlib import Path

import mlflow

from ids_mlflow.plaintext import without_passwords
from ids_mlflow.tracking.store import client, current_experiment, is_server

_LOCAL = "http://127.0.0.1:{port}"


def link(experiment: str, port: int = 5000) -> str:
    """To the runs table. Without the last part, the UI opens in its GenAI mode."""
    uri = mlflow.get_tracking_uri()
    base = without_passwords(uri).rstrip("/") if is_server(uri) else _LOCAL.format(port=port)
    return f"{base}/#/experiments/{experiment}/runs?workflowType=machine_learning"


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
        server = [
            "-m",
            "mlflow",
            "server",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--workers",
            "1",
        ]
        os.execve(sys.executable, [sys.executable, *server], environment)
