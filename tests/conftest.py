import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Before MLflow is imported, and for every process that a test starts.
_SCRATCH = tempfile.TemporaryDirectory()
for _name in [name for name in os.environ if name.startswith("MLFLOW_")]:
    del os.environ[_name]
os.environ.pop("IDS_MLFLOW_STORAGE", None)
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    RAY_USAGE_STATS_ENABLED="0",
    IDS_MLFLOW_CACHE=f"{_SCRATCH.name}/cache",
    MLFLOW_TRACKING_URI=f"sqlite:///{_SCRATCH.name}/mlflow.db",
    OMP_NUM_THREADS="1",
)
if "IDS_MLFLOW_DATA" in os.environ:
    os.environ["IDS_MLFLOW_DATA"] = str(Path(os.environ["IDS_MLFLOW_DATA"]).resolve())

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def store():
    """One SQLite store for the session, with its artifacts outside the checkout."""
    from contextlib import chdir

    from ids_mlflow.tracking.store import client

    with chdir(_SCRATCH.name):
        return client()


@pytest.fixture
def experiment(store, tmp_path, monkeypatch):
    """A working folder and an experiment of the test's own."""
    monkeypatch.chdir(tmp_path)
    number = store.create_experiment(str(tmp_path), str(tmp_path / "artifacts"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", number)
    return number


@pytest.fixture(scope="session")
def flows(tmp_path_factory):
    """Small KDD-shaped files: `train.csv`, and `test.csv` with an attack that training lacks."""
    from ids_mlflow.datasets import demo

    folder = tmp_path_factory.mktemp("flows")
    demo.generate(3000).to_csv(folder / "train.csv", index=False)
    demo.generate(800, demo.TEST_SHARES, seed=1).to_csv(folder / "test.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def trained(store, flows):
    import ids_mlflow

    return ids_mlflow.train(
        data=flows / "train.csv", test_data=flows / "test.csv", epochs=3, min_steps=60
    )


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from helpers import mlflow_server

    with mlflow_server(tmp_path_factory.mktemp("server")) as url:
        yield url


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("IDS_MLFLOW_DATA", "absent"))
    if not (folder / "nsl-kdd").is_dir():
        pytest.skip("IDS_MLFLOW_DATA does not hold the real data")
    return folder
