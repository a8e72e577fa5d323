"""A run's inputs and uploaded stages: as they were, or refused."""

import hashlib
import json
import os
import shutil
import tarfile
import uuid
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import BIN, IDS, ROOT, own_flows, run, run_id_in, saved

import ids_mlflow
from ids_mlflow._utils import cache
from ids_mlflow.errors import DataError, ModelError
from ids_mlflow.tracking.lineage import restore_stages


def inputs_of(store, run_id):
    return {item.tags[0].value: item for item in store.get_run(run_id).inputs.dataset_inputs}


def loaded(item):
    return mlflow.data.get_source(item).load()


def many_files(folder, count):
    """Of one flow each, with names that no compression would shorten."""
    folder.mkdir(parents=True)
    frame, rng = own_flows(count), np.random.default_rng(0)
    header, *lines = frame.to_csv(index=False).splitlines(keepends=True)
    for line in lines:
        (folder / f"{uuid.UUID(bytes=rng.bytes(16))}.csv").write_text(header + line)
    return sorted(frame["duration"])


def test_a_moved_file_has_its_new_path_and_the_same_data_digest(experiment, store):
    first = ids_mlflow.preprocess(data=saved(own_flows(), "a.csv")).run_id
    Path("moved").mkdir()
    path = Path("a.csv").rename("moved/a.csv").absolute()
    second = ids_mlflow.preprocess(data=path).run_id
    source = mlflow.data.get_source(inputs_of(store, second)["training"])
    assert source.paths() == [path] and len(source.load()) == 300
    assert len({store.get_run(each).data.tags["ids.data_digest"] for each in (first, second)}) == 1
    for name in ("b.csv", "c.csv"):
        path = path.rename(name).absolute()
        with mlflow.start_run() as own:
            mlflow.log_input(mlflow.data.from_flows(name), "training")
        assert mlflow.data.get_source(inputs_of(store, own.info.run_id)["training"]).paths() == [
            path
        ]


def test_more_files_than_mlflow_can_list(experiment, store, tmp_path, monkeypatch):
    folder = Path("[logs]", "x" * 200, "y" * 200).absolute()
    durations = many_files(folder, 160)
    monkeypatch.chdir(folder)
    run_id = ids_mlflow.preprocess(data=".", test_data="[01]*.csv").run_id
    with mlflow.start_run() as own:
        mlflow.log_input(mlflow.data.from_flows("*.csv"), "all")
    monkeypatch.chdir(tmp_path)
    files = sorted(folder.iterdir())
    saved(own_flows(5, seed=1), folder / "8 came later.csv")

    items = inputs_of(store, run_id) | inputs_of(store, own.info.run_id)
    assert mlflow.data.get_source(items["training"]).selection
    parts = pd.concat([loaded(items["training"]), loaded(items["test"])])
    assert sorted(parts["duration"]) == sorted(loaded(items["all"])["duration"]) == durations
    listed = mlflow.artifacts.load_text(f"runs:/{run_id}/inputs.sha256").splitlines()
    assert sorted(Path(line.split("  ")[1]) for line in listed) == files

    stat = files[-1].stat()
    files[-1].write_text(files[-1].read_text().replace(".", "0"))
    os.utime(files[-1], ns=(stat.st_atime_ns, stat.st_mtime_ns))
    for context in ("training", "all"):
        with pytest.raises(DataError, match="checksum differs"):
            loaded(items[context])


@pytest.mark.slow
def test_5000_files_through_a_server(server, tmp_path):
    durations = many_files(tmp_path / "logs", 5000)
    done = run(*IDS, "preprocess", "--data", "logs", cwd=tmp_path, MLFLOW_TRACKING_URI=server)
    script = """
import mlflow
with mlflow.start_run() as run:
    mlflow.log_input(mlflow.data.from_flows("logs"), "training")
print("Run: ", run.info.run_id)
"""
    own = run(BIN / "python", "-c", script, cwd=tmp_path, MLFLOW_TRACKING_URI=server)
    for each in (done, own):
        item = inputs_of(mlflow.MlflowClient(server), run_id_in(each.stdout))["training"]
        assert sorted(loaded(item)["duration"]) == durations


def test_a_source_as_release_0_1_logged_it_loads(tmp_path):
    path = saved(own_flows(), tmp_path / "a.csv")
    files = [{"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}]
    source = json.dumps({"dataset": "custom", "files": files, "role": "train"})
    assert len(loaded(mlflow.entities.Dataset("a", "0", "ids_flows", source))) == 300


def overwrite(path, content=bytes(200)):
    with path.open("r+b") as stream:
        stream.seek(path.stat().st_size // 8 * 4)
        stream.write(content)


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def assert_each_is_refused(damages, run_id, stages):
    """Until the artifact is put right, for nothing damaged may stay in the cache."""
    right = stages.with_name("right")
    shutil.copytree(stages, right)
    for pattern, damage in damages:
        cache.clear()
        damage(next(stages.glob(pattern)))
        with pytest.raises(ModelError, match=r"artifact stages.* is damaged or missing; repeat"):
            restore_stages(run_id)
        shutil.copytree(right, stages, dirs_exist_ok=True)
        for folder in restore_stages(run_id).stages.values():
            assert cache.checksums(folder) == cache.checksums(right / folder.name), pattern


DAMAGES = [
    ("table-*/values", overwrite),
    ("table-*/values", halve),
    ("table-*/label", overwrite),
    ("table-*/row", halve),
    ("table-*/file", Path.unlink),
    ("prepared-*/train.npy", overwrite),
    ("prepared-*/test.npy", halve),
    ("prepared-*/encoder.npz", Path.unlink),
    ("imager-*/imager.npz", overwrite),
    ("imager-*", shutil.rmtree),
    ("stages.json", halve),
    ("stages.json", Path.unlink),
]


@pytest.mark.slow
def test_damaged_uploads_are_refused(experiment, store, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))
    run_id = ids_mlflow.imaging(data=saved(own_flows(), "a.csv"), method="gray").run_id
    subtle = [
        ("table-*/values", lambda path: overwrite(path, b"\1")),
        ("stages.json", lambda path: path.write_text(path.read_text().replace("gray", "rgb"))),
    ]
    assert_each_is_refused(DAMAGES + subtle, run_id, next(tmp_path.glob("artifacts/*/*/stages")))
    values = restore_stages(run_id).stages["table"] / "values"
    right = values.read_bytes()
    halve(values)
    restore_stages(run_id)
    assert values.read_bytes() == right and capsys.readouterr().err.count("is damaged") == 1


@pytest.mark.slow
def test_damaged_uploads_without_checksums_are_refused(experiment, store, tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))
    with tarfile.open(ROOT / "tests/frozen/format1.tar.xz") as archive:
        archive.extractall("old", [m for m in archive if "/stages" in m.name], filter="data")
    with mlflow.start_run(tags={"ids.entry_point": "imaging"}) as old:
        mlflow.log_artifacts(next(Path("old").rglob("stages")), "stages")
    assert_each_is_refused(DAMAGES, old.info.run_id, next(tmp_path.glob("artifacts/*/*/stages")))
