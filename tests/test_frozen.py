"""What a released version stored still opens, and its models give the answers that they gave."""

import json
import sqlite3
import tarfile
from contextlib import chdir, closing
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from helpers import QUICK

import ids_mlflow
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.errors import ModelError
from ids_mlflow.search.study import finished
from ids_mlflow.stored.formats import FORMAT, RECORDS
from ids_mlflow.stored.state import load_state, save_state

ARCHIVES = sorted(Path(__file__).with_name("frozen").glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def frozen(request, tmp_path_factory):
    """The unpacked store as the current one, and its index."""
    root = tmp_path_factory.mktemp("frozen")
    with tarfile.open(request.param) as archive:
        archive.extractall(root, filter="data")
    for path in root.rglob("*"):
        if path.is_file() and b"{root}" in (content := path.read_bytes()):
            path.write_bytes(content.replace(b"{root}", bytes(root)))
    for dump in root.glob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
            database.executescript(dump.read_text())
    with chdir(root), pytest.MonkeyPatch.context() as patch:
        patch.setenv("IDS_MLFLOW_CACHE", str(root / "cache"))
        before = mlflow.get_tracking_uri()
        mlflow.set_tracking_uri(f"sqlite:///{root}/mlflow.db")
        yield json.loads((root / "index.json").read_text())
        mlflow.set_tracking_uri(before)


def assert_same_answers(said, model):
    assert said["prediction"].tolist() == model["prediction"]
    assert len(set(model["prediction"])) > 1
    np.testing.assert_allclose(said["attack_score"], model["attack_score"], atol=2e-3)
    if "novelty_only" in model:
        assert said["novelty_only"].tolist() == model["novelty_only"]


def test_models_give_the_same_answers(frozen):
    assert len(frozen["models"]) >= 15
    for model in frozen["models"].values():
        ids_mlflow.predict(model=model["run"], data=model["data"], output="said.csv")
        assert_same_answers(pd.read_csv("said.csv"), model)
        loaded = mlflow.pyfunc.load_model(model["uri"])
        assert_same_answers(loaded.predict(pd.read_csv(model["data"]), {"details": True}), model)


def test_the_champion_is_evaluated_calibrated_and_challenged(frozen):
    champion, model = "models:/ids@champion", frozen["models"]["rate"]
    right = pd.read_csv(model["data"])["label"] == model["prediction"]
    found = ids_mlflow.evaluate(model=champion, data=model["data"]).metrics
    assert found["test_accuracy"] == pytest.approx(right.mean())
    calibrated = ids_mlflow.calibrate(model=champion, data="own.csv", false_alarm_rate=0.02)
    assert calibrated.metrics["flagged_after"] <= 0.02
    assert ids_mlflow.register(name="ids", run=frozen["models"]["pad"]["run"]).version == 2


def test_training_goes_on_from_an_imaging_run_and_repeats_a_runs_settings(frozen):
    Path("own.csv").rename("elsewhere.csv")
    try:
        result = ids_mlflow.train(from_run=frozen["imaging"], **QUICK)
    finally:
        Path("elsewhere.csv").rename("own.csv")
    tags = [mlflow.get_run(run).data.tags for run in (frozen["imaging"], result.run_id)]
    assert tags[0]["ids.stage.imager"] == tags[1]["ids.stage.imager"]
    assert result.metrics["test_accuracy"] > 0.8
    settings = mlflow.artifacts.download_artifacts(
        run_id=frozen["models"]["paper pad"]["run"], artifact_path="settings.yaml"
    )
    repeated = mlflow.get_run(ids_mlflow.train(settings=settings).run_id)
    assert repeated.data.params["network"] == "id-ie-cnn"


def test_a_half_finished_sweep_is_finished(frozen):
    study = optuna.load_study(study_name="half", storage="sqlite:///optuna.db")
    earlier = [(trial.number, trial.values) for trial in finished(study)]
    result = ids_mlflow.sweep(
        config="sweep.yaml", data="own.csv", study="half", trials=len(earlier) + 1
    )
    assert result.run_id == study.user_attrs["parent_run"] and result.model_uri
    *kept, _ = [(trial.number, trial.values) for trial in finished(study)]
    assert kept == earlier != []


def test_a_renamed_attribute_does_not_change_what_is_stored(tmp_path, monkeypatch):
    novelty = Novelty().fit(np.eye(3, dtype=np.float32), np.ones(3, bool))
    novelty.usual_ = vars(novelty).pop("typical_")
    with pytest.raises(TypeError, match="disagree on typical_, usual_"):
        save_state(novelty, tmp_path / "novelty")
    monkeypatch.setitem(RECORDS["Novelty"], "typical_", "usual_")
    save_state(novelty, tmp_path / "novelty")
    assert {"typical_", "usual_"} & {*np.load(tmp_path / "novelty.npz")} == {"typical_"}
    assert load_state(Novelty, tmp_path / "novelty").usual_.tolist() == novelty.usual_.tolist()
    (tmp_path / "novelty.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(ModelError, match="upgrade ids-mlflow"):
        load_state(Novelty, tmp_path / "novelty")
