"""Sweeps across processes and machines, with a real PostgreSQL, MLflow server and Ray cluster."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path

import optuna
import pytest
import requests
from helpers import (
    BIN,
    IDS,
    ROOT,
    background,
    environment,
    free_port,
    own_flows,
    run,
    run_id_in,
    saved,
    wait_for,
)
from mlflow import MlflowClient

from ids_mlflow.search.study import finished, state_of

pytestmark = pytest.mark.slow
PASSWORD = "s3cret-word"


@pytest.fixture(scope="module")
def postgres():
    initdb = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *options):
            subprocess.run(
                [Path(initdb).with_name(program), "-D", "db", *options],
                cwd=folder,
                user=user,
                check=True,
            )

        port = free_port()
        call("initdb", "-U", "ids", "-A", "scram-sha-256", "--pwfile", "password")
        call("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start")
        yield f"postgresql+psycopg://ids:{PASSWORD}@127.0.0.1:{port}/postgres"
        call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "finalists: 1\nseeds: 1\nsearch:\n  gabor_sigma: {low: 0.3, high: 2}\n"
    )
    data = saved(own_flows(), tmp_path / "a.csv")
    small = ["--epochs", 3, "--min-steps", 20, "--trials", 8]
    return [
        *IDS,
        "sweep",
        "--config",
        tmp_path / "s.yaml",
        "--data",
        data,
        "--study",
        tmp_path.name,
        *small,
    ]


def family(client, parent):
    return client.search_runs(["0"], f"tags.mlflow.parentRunId = '{parent}'")


def test_local_workers_share_a_study_that_the_dashboard_opens(sweep, tmp_path):
    store = f"sqlite:///{tmp_path}/mlflow.db"
    done = run(*sweep, "--workers", 2, cwd=tmp_path, MLFLOW_TRACKING_URI=store)
    assert (
        len(
            finished(
                optuna.load_study(
                    study_name=tmp_path.name, storage=f"sqlite:///{tmp_path}/optuna.db"
                )
            )
        )
        == 8
    )
    runs = family(MlflowClient(store), run_id_in(done.stdout))
    assert len(runs) == 8 + 2 + 1 and {r.info.status for r in runs} == {"FINISHED"}
    assert (
        len({r.data.tags["ids.worker"] for r in runs if r.info.run_name.startswith("trial")}) == 2
    )
    port = free_port()
    with background(
        BIN / "optuna-dashboard",
        "sqlite:///optuna.db",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        cwd=tmp_path,
    ):
        shown = wait_for(lambda: requests.get(f"http://127.0.0.1:{port}/api/studies/1")).json()
    assert len(shown["trials"]) >= 8


def test_the_same_command_on_two_machines(sweep, postgres, server, tmp_path):
    machines = [
        subprocess.Popen(
            list(map(str, sweep)),
            env=environment(
                IDS_MLFLOW_STORAGE=postgres,
                MLFLOW_TRACKING_URI=server.replace("//", f"//ids:{PASSWORD}@"),
                IDS_MLFLOW_CACHE=tmp_path / name,
            ),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for name in ("one", "two")
    ]
    outputs = [machine.communicate(timeout=600)[0] for machine in machines]
    assert [machine.returncode for machine in machines] == [0, 0], outputs
    (parent,) = set(map(run_id_in, outputs))
    assert len(finished(optuna.load_study(study_name=tmp_path.name, storage=postgres))) == 8
    client = MlflowClient(server)
    runs = family(client, parent)
    assert sum("model_uri" in r.data.tags for r in runs) == 1
    assert PASSWORD not in str(outputs) + str(
        [r.to_dictionary() for r in (*runs, client.get_run(parent))]
    )


@pytest.fixture
def on_ray(postgres, server, tmp_path):
    """Runs a command in the background, with a worker on each node of a two-node cluster."""
    script = """
import subprocess, sys
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
cluster.add_node(**node)
status = subprocess.call(["env", f"RAY_ADDRESS={cluster.address}", *sys.argv[1:]])
cluster.shutdown()
sys.exit(status)
"""
    # Without this file, Ray asks the clouds' metadata services where it runs, reports on or off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    variables = {
        "HOME": str(tmp_path),
        "IDS_MLFLOW_STORAGE": postgres,
        "MLFLOW_TRACKING_URI": server,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    options = ["--executor", "ray", "--workers", 2]
    return lambda *command: background(
        sys.executable, "-c", script, *command, *options, **variables
    )


def test_a_study_on_ray(on_ray, server, tmp_path):
    data, few = saved(own_flows(), tmp_path / "ray.csv"), ["--method__n_estimators", 5]
    with on_ray(
        *IDS, "compare", "--data", data, "--methods", "boosting", "--seeds", 2, *few
    ) as process:
        assert process.wait(600) == 0
    client = MlflowClient(server)
    (parent,) = client.search_runs(["0"], "run_name = 'compare on ray.csv'")
    runs = family(client, parent.info.run_id)
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    mean = sum(run.data.metrics["test_accuracy"] for run in runs) / 2
    assert parent.data.metrics["boosting/test_accuracy"] == pytest.approx(mean)


def test_a_two_node_ray_cluster_loses_a_worker(sweep, on_ray, postgres, server, tmp_path):
    """With a user's method, whose module only the command can import."""
    (tmp_path / "s.yaml").write_text(
        "finalists: 1\nseeds: 1\nfixed:\n  method: ids_example.methods:BinaryEncoding\n"
        "search:\n  method__bits: {low: 4, high: 16}\n"
    )
    sweep = [f"PYTHONPATH={ROOT}{os.pathsep}{ROOT / 'examples'}", *sweep]
    client = MlflowClient(server)
    with on_ray(*sweep) as process:
        running = "attributes.status = 'RUNNING' and params.effort != '' and run_name LIKE 'trial%'"
        victim = wait_for(lambda: client.search_runs(["0"], running))[0]
        os.kill(int(victim.data.tags["ids.worker"].rpartition(":")[2]), signal.SIGKILL)
        assert process.wait(600) == 0
    study = optuna.load_study(study_name=tmp_path.name, storage=postgres)
    assert (
        len(finished(study)) == 8 and [state_of(trial) for trial in study.trials].count("dead") == 1
    )
    runs = family(client, study.user_attrs["parent_run"])
    assert [r.info.run_id for r in runs if r.info.status != "FINISHED"] == [victim.info.run_id]
