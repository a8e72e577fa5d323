import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from ids_mlflow.schema.layout import layout_named
from ids_mlflow.settings import parse
from ids_mlflow.workflows.stages import first_stages

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
IDS = [sys.executable, "-m", "ids_mlflow"]
KDD_COLUMNS, KDD_FAMILIES = layout_named("kdd").features, layout_named("kdd").families.exact
QUICK = {"epochs": 2, "min_steps": 20}
# For a test that needs some model, and no network.
TREES = {"method": "boosting", "method__n_estimators": 20}


def own_flows(rows=300, seed=0):
    """A user's own table, in which `bytes` tells the classes apart."""
    rng = np.random.default_rng(seed)
    label = rng.choice(["Benign", "DoS", "Web Attack - XSS"], rows, p=[0.6, 0.3, 0.1])
    return pd.DataFrame(
        {
            "duration": rng.exponential(3, rows).round(4),
            "bytes": rng.integers(100, 999, rows) + 3000 * (label == "DoS") + 9000 * (label > "W"),
            "jitter": rng.normal(0, 5, rows).round(2),
            "proto": rng.choice(["tcp", "udp"], rows),
            "label": label,
        }
    )


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def prepared_from(data, **given):
    return first_stages(parse({"data": data, **given})).prepared


def environment(**variables):
    return (
        os.environ
        | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        | {k: str(v) for k, v in variables.items()}
    )


def run(*command, cwd=None, check=True, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def run_id_in(output):
    return re.search(r"^Run: +(\w+)", output, re.MULTILINE)[1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.time() + seconds
    while time.time() < deadline:
        with suppress(requests.ConnectionError):
            if found := condition():
                return found
        time.sleep(0.2)
    raise TimeoutError(f"waited {seconds} s")


@contextmanager
def background(*command, cwd=None, **variables):
    """A process, ended with its children when the block is."""
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=environment(**variables), start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def mlflow_server(folder):
    port = free_port()
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        "1",
        "--backend-store-uri",
        "sqlite:///server.db",
    ]
    with background(
        BIN / "mlflow", "server", *options, cwd=folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
    ):
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: requests.get(f"{url}/health").ok)
        yield url
