"""The package as others get it: a wheel, a git URL, and a model that stands alone."""

import json
import runpy
import shutil
import sys
import sysconfig
import tomllib
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from helpers import BIN, ROOT, run
from packaging.specifiers import SpecifierSet

pytestmark = pytest.mark.slow
UV = BIN / "uv"
QUICK = ["--epochs", 1, "--min-steps", 5, "--max-rows", 500]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = tuple(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(30)))


@pytest.mark.parametrize(
    ("python", "platform"),
    [
        *((python, "x86_64-manylinux_2_28") for python in PYTHONS),
        ("3.11", "aarch64-manylinux_2_28"),
        ("3.12", "x86_64-pc-windows-msvc"),
        ("3.13", "aarch64-apple-darwin"),
    ],
)
def test_the_pins_resolve_to_wheels(python, platform):
    extras = "--all-extras" if platform.startswith("x86_64-manylinux") else "--extra=capture"
    target = ["--python-version", python, "--python-platform", platform, "--only-binary", ":all:"]
    command = [UV, "pip", "compile", "pyproject.toml", extras, "-c", "constraints.txt", *target]
    assert "ai-edge-litert==" in run(*command, cwd=ROOT, MACOSX_DEPLOYMENT_TARGET="15.0").stdout


def test_ray_brings_the_database_driver_that_its_workers_need():
    command = [UV, "pip", "compile", "pyproject.toml", "--extra=ray", "-c", "constraints.txt"]
    assert "psycopg-binary==" in run(*command, cwd=ROOT).stdout


@pytest.mark.parametrize("minor", [10, 15])
def test_bootstrap_refuses_another_python_in_one_line(minor, monkeypatch):
    bootstrap = runpy.run_path(ROOT / "bootstrap.py")
    assert bootstrap["PYTHONS"] == PYTHONS
    monkeypatch.setattr(sys, "version_info", (3, minor, 0))
    with pytest.raises(
        SystemExit, match=rf"^Error: this is Python 3.{minor}, .* 3.11 to 3.14; .*$"
    ):
        bootstrap["main"]([])


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("ids_mlflow", "sweeps"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, folder)
    run("git", "init", "-b", "main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "-m",
        "All",
        cwd=folder,
    )
    return folder


def environment_with(requirement, folder):
    """A new environment with only this package of its own; the libraries are borrowed from ours."""
    run(UV, "venv", "--python", sys.executable, folder)
    run(UV, "pip", "install", "--python", folder, "--no-deps", requirement)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(UV, "build", "--wheel", "--python", sys.executable, "-o", folder, repository)
    return environment_with(next(folder.glob("*.whl")), folder / "env")


def test_the_wheel_has_every_file_of_the_package(from_wheel, repository):
    (package,) = from_wheel.parent.glob("lib/*/site-packages/ids_mlflow")
    names = run("git", "ls-files", "ids_mlflow", "sweeps", cwd=repository).stdout.split()
    assert "ids_mlflow/py.typed" in names
    assert not [name for name in names if not (package / name.removeprefix("ids_mlflow/")).exists()]


@pytest.mark.parametrize(
    "first",
    [
        "mlflow",
        "ids_mlflow.plugins.evaluator",
        "ids_mlflow.plugins.dataset",
        "ids_mlflow.plugins.context",
    ],
)
def test_plugins_register_in_either_import_order_and_load_nothing_heavy(
    first, from_wheel, tmp_path
):
    script = f"""
import json, sys, warnings
warnings.filterwarnings("error", "Failure attempting to register")
import {first}, mlflow, ids_mlflow
from mlflow.data.dataset_source_registry import get_dataset_source_from_json
from mlflow.tracking.context.registry import resolve_tags
assert "site-packages" in ids_mlflow.__file__ and "ids" in mlflow.models.list_evaluators()
assert not {{"tensorflow", "keras", "cv2", "optuna", "ids_mlflow.datasets"}} & set(sys.modules)
unrelated = resolve_tags()
source = mlflow.data.from_flows(dataset="demo").source
assert get_dataset_source_from_json(source.to_json(), "ids_flows").files == source.files
print(json.dumps([list(unrelated), list(resolve_tags())]))
"""
    unrelated, ours = json.loads(run(from_wheel / "python", "-c", script, cwd=tmp_path).stdout)
    assert not [tag for tag in unrelated if tag.startswith("ids.")]
    assert {"ids.hardware.cores", "ids.version.tensorflow"} <= set(ours)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_train_and_a_shipped_sweep_outside_the_checkout(origin, from_wheel, repository, tmp_path):
    programs = (
        from_wheel
        if origin == "wheel"
        else environment_with(f"git+file://{repository}", tmp_path / "env")
    )
    here = {"cwd": tmp_path, "MLFLOW_TRACKING_URI": ""}
    assert (
        "These flows were synthetic" in run(programs / "ids-mlflow", "train", *QUICK, **here).stdout
    )
    assert (
        "Model: models:/"
        in run(
            programs / "ids-mlflow", "sweep", "--config", "pad", "--trials", 1, *QUICK, **here
        ).stdout
    )


def test_mlflow_run_from_a_git_url(repository, tmp_path):
    command = [
        BIN / "mlflow",
        "run",
        f"file://{repository}",
        "-e",
        "train",
        "--env-manager",
        "local",
        "-P",
        "epochs=1",
    ]
    run(*command, cwd=tmp_path, MLFLOW_TRACKING_URI="")
    (logged,) = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").search_runs(["0"])
    assert logged.data.tags["ids.synthetic"] == "true" and "model_uri" in logged.data.tags


def test_a_models_own_requirements_suffice(trained, flows, tmp_path):
    folder = Path(mlflow.artifacts.download_artifacts(trained.model_uri))
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    run(UV, "pip", "install", "--python", tmp_path / "env", "-r", folder / "requirements.txt")
    script = f"""
import importlib.util, mlflow, pandas as pd
assert not importlib.util.find_spec("ids_mlflow") and not importlib.util.find_spec("tensorflow")
print(*mlflow.pyfunc.load_model({str(folder)!r}).predict(pd.read_csv({str(flows / "test.csv")!r})))
"""
    expected = mlflow.pyfunc.load_model(trained.model_uri).predict(pd.read_csv(flows / "test.csv"))
    assert (
        run(tmp_path / "env/bin/python", "-c", script, cwd=tmp_path).stdout.split()
        == expected.tolist()
    )
