"""The project's files agree with each other, and the command line behaves."""

import inspect
import re
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from helpers import IDS, ROOT, free_port, run

import ids_mlflow
from ids_mlflow.cli import cli
from ids_mlflow.errors import SettingsError
from ids_mlflow.reference import reference_page
from ids_mlflow.settings import read_yaml, resolve
from ids_mlflow.settings.entry_points import ENTRY_POINTS
from ids_mlflow.stubs import stub
from ids_mlflow.tracking.lineage import write_settings
from ids_mlflow.workflows.entry_point import entry_point

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
MLPROJECT = yaml.safe_load((ROOT / "MLproject").read_text())


def test_conda_and_the_constraints_cover_the_dependencies():
    wanted = PYPROJECT["project"]["dependencies"]
    conda = yaml.safe_load((ROOT / MLPROJECT["conda_env"]).read_text())
    assert conda["dependencies"][-1]["pip"] == [*wanted, "-e ."]
    pinned = {line.split("==")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    assert {re.match(r"[\w.-]+", requirement)[0] for requirement in wanted} <= pinned
    inits = ROOT.glob("ids_mlflow/**/__init__.py")
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in inits}
    assert set(PYPROJECT["tool"]["setuptools"]["packages"]) == packages | {"ids_mlflow.sweeps"}


def test_the_same_entry_points_everywhere():
    assert (
        set(MLPROJECT["entry_points"])
        == set(ENTRY_POINTS)
        == {name for name in ids_mlflow.__all__ if name.islower()}
        <= set(cli.commands)
    )


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_mlproject_cli_and_function_agree(name):
    entry, declared = ENTRY_POINTS[name], MLPROJECT["entry_points"][name]
    required = [key for key, parameter in entry.own.items() if parameter.required]
    assert list(declared.get("parameters", {})) == required
    assert declared["command"] == " ".join(
        [f"python -m ids_mlflow {name}", *(f"--{key} {{{key}}}" for key in required)]
    )
    assert [option.name for option in cli.commands[name].params] == [*entry.parameters, "quiet"]
    function = getattr(__import__(f"ids_mlflow.workflows.{name}", fromlist=[name]), name)
    for key, argument in inspect.signature(function.__wrapped__).parameters.items():
        if key != "given":
            assert argument.default == (
                argument.empty if key in required else entry.own[key].default
            )


def test_the_reference_page_and_the_stub_are_current():
    assert (ROOT / "ids_mlflow/__init__.pyi").read_text() == stub()
    assert (ROOT / "docs/reference.md").read_text() == reference_page(), (
        "run python -m ids_mlflow.reference"
    )


def test_explicit_values_win_over_the_recipe():
    settings = resolve({"method": "pad", "recipe": "paper", "dropout": "0", "network": "conv3"})
    assert (settings.dropout, settings.activation, len(settings.filters)) == (0, "tanh", 3)


def test_lists_come_from_arrays_and_come_back_from_a_runs_settings(tmp_path):
    given = {
        "filters": np.full(3, 8),
        "drop": pd.Index(["bytes, sent", "x"]),
        "context": range(1, 3),
    }
    settings = resolve(given)
    assert [getattr(settings, name) for name in given] == [(8, 8, 8), ("bytes, sent", "x"), (1, 2)]
    write_settings(tmp_path / "settings.yaml", settings.of("data", "imaging", "training"))
    assert resolve(read_yaml(tmp_path / "settings.yaml")) == settings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"method": "gabbor"}, "did you mean 'gabor'"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"epochs": 1.5}, "a whole number from 1"),
        ({"dropout": "nan"}, "a number from 0"),
        ({"filters": "8,8", "network": "conv3"}, "takes 3 filters"),
        ({"dataset": "custom"}, "data=PATH"),
        ({"split": "random", "test_data": "x"}, "draws its own test rows"),
        ({"decision": "cost", "task": "binary"}, "needs KDD data"),
        ({"settings": "absent.yaml"}, "cannot read"),
    ],
)
def test_bad_settings_name_the_remedy(given, message):
    with pytest.raises(SettingsError, match=message):
        ids_mlflow.train(**given)


@pytest.mark.parametrize(
    "options",
    [["--method", "nope"], ["--methd", "x"], ["--test_data", "absent.csv"], ["--image-size", "3"]],
)
def test_an_error_is_one_line_before_tensorflow_loads(options, tmp_path):
    done = run(
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "ids_mlflow",
        "train",
        *options,
        cwd=tmp_path,
        check=False,
    )
    lines = [
        line
        for line in done.stderr.splitlines()
        if not line.startswith(("import time", "demo", "Label column"))
    ]
    assert done.returncode and len(lines) == 1 and lines[0].startswith("Error: ")
    assert "tensorflow" not in done.stderr


def test_an_absent_server_is_one_line(tmp_path):
    url = f"http://ids:s3cret@127.0.0.1:{free_port()}"
    done = run(*IDS, "preprocess", cwd=tmp_path, check=False, MLFLOW_TRACKING_URI=url)
    assert (
        done.stderr.splitlines()[-1].startswith("Error: no MLflow server answers")
        and "s3cret" not in done.stderr
    )


def test_lower_layers_know_no_mlflow_optuna_click_or_keras():
    layers = ("datasets", "preprocessing", "imaging", "classifiers", "detection", "evaluation")
    modules = [
        f"ids_mlflow.{name}.{path.stem}"
        for name in layers
        for path in ROOT.glob(f"ids_mlflow/{name}/[a-z]*.py")
    ]
    script = (
        f"import sys, {', '.join(modules)}; print({{'mlflow', 'optuna', 'click', 'keras'}} "
        "& set(sys.modules))"
    )
    assert run(sys.executable, "-c", script).stdout == "set()\n"


def test_the_stages_of_a_model_import_one_way():
    order = "components settings preprocessing imaging classifiers detection workflows".split()
    for at, name in enumerate(order):
        for path in (*ROOT.glob(f"ids_mlflow/{name}.py"), *ROOT.glob(f"ids_mlflow/{name}/**/*.py")):
            imported = re.findall(r"^ *(?:from|import) ids_mlflow\.(\w+)", path.read_text(), re.M)
            assert not {*imported} & {*order[at + 1 :]}, path
    assert "detection.detector" not in (ROOT / "ids_mlflow/detection/explain.py").read_text()


def test_housekeeping_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_MLFLOW_DATA", str(tmp_path))
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))
    for path in (tmp_path / "nsl-kdd/KDDTrain+.txt", tmp_path / "cache/stages/table-1/values"):
        path.parent.mkdir(parents=True)
        path.write_bytes(bytes(2_000_000))
    listed = CliRunner().invoke(cli, "datasets").output
    assert "nsl-kdd: present" in listed and "kdd99: absent" in listed and "CC BY 4.0" in listed
    assert "table-1" in CliRunner().invoke(cli, "cache").output
    assert CliRunner().invoke(cli, "cache clear").output == "Freed 2.0 MB\n"


def test_explicit_data_wins_over_a_settings_file(tmp_path):
    path = tmp_path / "best.yaml"
    path.write_text("dataset: nsl-kdd\nsplit: official\nmethod: pad\nseed: 3\nepochs: 2\n")

    @entry_point
    def compare(**given):
        return {name: value for name, value in given.items() if value}

    found = compare(settings=path, data="own.csv")
    assert found == compare() | {"data": "own.csv", "epochs": 2}
