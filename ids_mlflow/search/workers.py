"""Place workers: as processes that share this machine's cores, or on a Ray cluster."""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from math import ceil, inf

from mlflow.exceptions import MlflowException

from ids_mlflow._utils.console import QUIET_VARIABLE, is_quiet, say
from ids_mlflow._utils.guest import environment, visit, while_visiting
from ids_mlflow._utils.parallel import cores
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow._utils.process import own_process
from ids_mlflow.errors import IdsMlflowError, SettingsError
from ids_mlflow.tracking.store import is_server

while_visiting(environment, RAY_USAGE_STATS_ENABLED=0)

Work = Callable[[], object]
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS TF_NUM_INTRAOP_THREADS".split()
)


def check_executor(executor: str, storage: str, tracking_uri: str) -> None:
    if executor == "ray" and not (is_server(tracking_uri) and storage[:6] not in ("", "sqlite")):
        raise SettingsError(
            "executor=ray needs a database server in IDS_MLFLOW_STORAGE and an MLflow server"
        )


def run_workers(work: Work, count: int, executor: str) -> None:
    (_run_on_ray if executor == "ray" else _run_locally)(work, count)


def _run_locally(work: Work, count: int) -> None:
    share = str(max(1, cores() // count))
    variables = os.environ | dict.fromkeys(_THREAD_VARIABLES, share)
    variables |= {"TF_NUM_INTEROP_THREADS": "1", QUIET_VARIABLE: str(int(is_quiet()))}
    # Sessions of their own, so that Ctrl-C reaches each once, through its pipe.
    command = [sys.executable, "-m", __name__]
    workers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, env=variables, start_new_session=True)
        for _ in range(count)
    ]
    try:
        for worker in workers:
            assert worker.stdin
            pickle.dump(work, worker.stdin)
            worker.stdin.flush()
        for worker in workers:
            if worker.wait():
                say(
                    f"A worker was lost (status {worker.returncode}); "
                    "the others take over its trial"
                )
    finally:
        for worker in workers:
            assert worker.stdin
            with suppress(OSError):
                worker.stdin.close()
        for worker in workers:
            worker.wait()


def _run_on_ray(work: Work, count: int) -> None:
    """On the cluster at RAY_ADDRESS. Its nodes need this package and must find the same data."""
    try:
        import ray
    except ImportError as error:
        raise SettingsError(
            "executor=ray needs Ray; install this package with the extra [ray]"
        ) from error

    try:
        ray.init(
            os.environ.get("RAY_ADDRESS", "auto"),
            ignore_reinit_error=True,
            logging_level=logging.ERROR,
        )
    except ConnectionError as error:
        raise SettingsError("found no Ray cluster; start one and set RAY_ADDRESS") from error
    cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    share = max(1, int(min(sum(cpus) // count, *filter(None, cpus), inf)))
    gpus = ray.cluster_resources().get("GPU", 0)
    # Ray passes the share of cores on as OMP_NUM_THREADS. Optuna reruns a lost worker's trial.
    placed = ray.remote(
        num_cpus=share,
        num_gpus=1 / ceil(count / gpus) if gpus else 0,
        max_retries=0,
        scheduling_strategy="SPREAD",
    )
    tasks = [placed(_serve).remote(work) for _ in range(count)]
    try:
        while tasks:
            try:
                ray.get(tasks[-1])
            except ray.exceptions.RayError as error:
                say(f"A worker was lost ({type(error).__name__}); the others take over its trial")
            tasks.pop()  # cancelling a task just as it ends can crash Ray's driver
    finally:
        for task in tasks:
            ray.cancel(task)


def _serve(work: Work) -> None:
    try:
        with visit:
            work()
    except (IdsMlflowError, OSError, MlflowException) as error:
        say(f"A worker stopped: {without_passwords(str(error))}")


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    if os.name == "posix":  # a real signal also ends a wait
        os.kill(os.getpid(), signal.SIGINT)
    else:  # where that would kill the process, and leave its trial open
        signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    own_process()
    with suppress(KeyboardInterrupt):
        _work = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_stop_with_parent, daemon=True).start()
        _serve(_work)
