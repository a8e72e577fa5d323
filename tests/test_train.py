"""What a training run logs, and that its model is the run's model."""

import json
import signal
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import (
    BIN,
    IDS,
    KDD_FAMILIES,
    QUICK,
    ROOT,
    TREES,
    background,
    own_flows,
    run,
    run_id_in,
    saved,
    wait_for,
)
from mlflow import MlflowClient
from PIL import Image
from sqlalchemy.engine.default import DefaultDialect

import ids_mlflow
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.imaging import METHODS
from ids_mlflow.settings import STAGES, resolve
from ids_mlflow.settings.metrics import METRICS
from ids_mlflow.tracking.runs import tracked


def artifacts_of(run_id):
    return Path(mlflow.artifacts.download_artifacts(run_id=run_id, artifact_path=""))


def test_a_run_logs_everything(trained, store, flows):
    logged = store.get_run(trained.run_id)
    params, metrics, tags = logged.data.params, logged.data.metrics, logged.data.tags
    assert params.keys() >= resolve({}).of(*STAGES).keys()
    assert (params["dataset"], params["split"], params["image_shape"]) == (
        "train.csv",
        "official",
        "8x8x2",
    )
    assert metrics.keys() >= {f"{part}_{name}" for part in ("val", "test") for name in METRICS}
    assert metrics.keys() >= {
        "test_recall/DoS",
        "test_recall_unseen",
        "seconds/training",
        "seconds/imaging",
    }
    assert metrics["val_accuracy"] > 0.9
    history = store.get_metric_history(trained.run_id, "epoch/val_accuracy")
    assert [point.step for point in history] == [1, 2, 3]
    assert metrics["val_accuracy"] == max(point.value for point in history)
    assert (tags["model_uri"], tags["mlflow.runName"]) == (trained.model_uri, "gabor on train.csv")

    folder = artifacts_of(trained.run_id)
    figures = {path.relative_to(folder).as_posix()[:-4] for path in folder.rglob("*.png")}
    assert figures >= {
        "imaging/samples",
        "imaging/layout",
        "imaging/gabor_kernels",
        "explanation/saliency",
    }
    assert figures >= {
        "val/confusion_counts",
        "test/confusion_normalised",
        "test/roc_and_precision_recall",
    }
    rows = pd.read_csv(folder / "test/predictions.csv")
    assert (
        rows["label"].tolist() == pd.read_csv(flows / "test.csv")["label"][rows["row"] - 1].tolist()
    )
    assert (rows["truth"] == rows["prediction"]).mean() == pytest.approx(metrics["test_accuracy"])
    np.testing.assert_allclose(rows.filter(like="probability/").sum(axis=1), 1, atol=1e-5)
    assert pd.read_csv(folder / "test/confusion_counts.csv", index_col=0).to_numpy().sum() == 800


def test_the_model_reproduces_the_run_in_a_fresh_process_without_tensorflow(
    trained, flows, tmp_path
):
    script = f"""
import sys, mlflow, pandas as pd
model = mlflow.pyfunc.load_model({trained.model_uri!r})
print(*model.predict(pd.read_csv({str(flows / "test.csv")!r}, header=None, skiprows=1)))
assert not {{"tensorflow", "keras", "cv2"}} & set(sys.modules)
"""
    said = np.array(run(sys.executable, "-c", script, cwd=tmp_path).stdout.split())
    truth = pd.read_csv(flows / "test.csv")["label"].map(KDD_FAMILIES)
    assert (said == truth).mean() == pytest.approx(trained.metrics["test_accuracy"])


def test_the_logged_settings_give_the_same_metrics_and_another_seed_the_same_rows(
    trained, experiment, store
):
    settings = artifacts_of(trained.run_id) / "settings.yaml"
    again, other = ids_mlflow.train(settings=settings), ids_mlflow.train(settings=settings, seed=1)
    assert (
        again.metrics["test_roc_auc"]
        == trained.metrics["test_roc_auc"]
        != other.metrics["test_roc_auc"]
    )
    assert len({store.get_run(r.run_id).data.tags["ids.validation"] for r in (trained, other)}) == 1


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_under_both_recipes(method, recipe, tmp_path, monkeypatch):
    from ids_mlflow.workflows.stages import first_stages

    given = {
        "data": str(saved(own_flows(), tmp_path / "a.csv")),
        "method": method,
        "recipe": recipe,
    }
    stages = first_stages(
        given
        | {
            "epochs": 2,
            "min_steps": 60,
            "batch_size": 32,
            "fft_points": 16,
            "collisions": "assign",
            "learning_rate": 0.01,
        }
    )
    if method not in ("gabor", "pad"):  # these two have every kind of layer, and exports are slow
        monkeypatch.setattr("ids_mlflow.classifiers.cnn.CNN.export", lambda *_: None)
    prepared, epochs = stages.prepared, []
    detector = fit_detector(prepared, stages.settings, on_epoch=epochs.append)
    assert epochs[-1].metrics["loss"] < epochs[0].metrics["loss"]
    verdicts = detector.predict_encoded(prepared.features(prepared.val.rows))
    accuracies = [epoch.metrics["val_accuracy"] for epoch in epochs]
    kept = accuracies[detector.classifier.metrics["best_epoch"] - 1]
    assert (verdicts.predicted == prepared.val.y).mean() == kept > 0.7
    assert recipe == "tuned" or (kept == max(accuracies) and detector.classifier.planes is None)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 9, 3)])
@pytest.mark.parametrize("pooling", ["stride", "max", "average", "none"])
@pytest.mark.parametrize("network", ["conv1", "conv3", "id-ie-cnn"])
def test_any_network_fits_any_image(network, pooling, shape):
    from ids_mlflow.classifiers.cnn.network import build_network

    images = np.ones((2, *shape), np.float32)
    model = build_network(
        resolve({"network": network, "pooling": pooling, "dropout": 0.2}), images, 3
    )
    assert model(images).shape == (2, 3)
    assert (
        sum("dropout" in layer.name for layer in model.layers)
        == {"conv1": 2, "conv3": 4, "id-ie-cnn": 1}[network]
    )


@pytest.mark.slow
def test_the_launcher_and_a_server_from_preprocess_to_train_on_another_machine(
    server, flows, tmp_path
):
    data = saved(pd.read_csv(flows / "train.csv"), tmp_path / "my flows.csv")

    def launch(entry_point, machine, *parameters):
        options = [part for parameter in parameters for part in ("-P", parameter)]
        command = [
            BIN / "mlflow",
            "run",
            ROOT,
            "-e",
            entry_point,
            "--env-manager",
            "local",
            *options,
        ]
        return run(
            *command,
            MLFLOW_TRACKING_URI=server,
            IDS_MLFLOW_CACHE=tmp_path / machine,
            MLFLOW_LOGGING_LEVEL="ERROR",
        )

    first = run_id_in(launch("preprocess", "one", f"data={data}", "task=binary").stdout)
    data.unlink()
    done = launch(
        "train", "two", f"from_run={first}", "epochs=1", "dense_widths=32,16", "gabor_sigma=1"
    )
    logged = MlflowClient(server).get_run(run_id_in(done.stdout))
    assert logged.info.status == "FINISHED" and logged.info.run_name == "gabor on my flows.csv"
    assert (logged.data.params["task"], logged.data.tags["ids.from_run"]) == ("binary", first)
    assert logged.data.tags["ids.version.tensorflow"] and logged.inputs.dataset_inputs
    assert MlflowClient(server).list_artifacts(logged.info.run_id, "test")
    # No library's noise: progress on stderr and nothing else.
    beginnings = ["my flows.csv, random split", "Label column", "Training", "Epoch"]
    for line, beginning in zip(done.stderr.splitlines(), beginnings, strict=True):
        assert line.startswith(beginning)
    assert f"{server}/#/experiments/0/runs" in done.stdout


def test_imaging_exports_and_feeds_train(experiment, store, tmp_path):
    data = saved(own_flows().replace({"DoS": "../up"}), tmp_path / "a.csv")
    first = ids_mlflow.imaging(data=data, method="gray", export="npz", output="arrays")
    ids_mlflow.imaging(from_run=first.run_id, export="png", output="pictures")
    arrays = np.load("arrays/test.npz")
    at = int(np.argmax(arrays["classes"][arrays["labels"]] == "../up"))
    np.testing.assert_array_equal(
        Image.open(f"pictures/test/_up/{at}.png"), arrays["images"][at, ..., 0]
    )
    assert len(list(Path("pictures").glob("*/*/*.png"))) == 300
    tags = [
        store.get_run(r.run_id).data.tags
        for r in (first, ids_mlflow.train(from_run=first.run_id, **QUICK))
    ]
    assert tags[0]["ids.stage.imager"] == tags[1]["ids.stage.imager"]
    with pytest.raises(SettingsError, match="was prepared with task=multiclass"):
        ids_mlflow.train(from_run=first.run_id, task="binary")
    with pytest.raises(SettingsError, match="not empty"):
        ids_mlflow.imaging(data=data, export="png", output="arrays")


def test_a_diverging_run_fails(experiment, store, flows, monkeypatch):
    monkeypatch.setattr(
        "ids_mlflow.imaging.gabor.Gabor._render",
        lambda self, X: np.full((len(X), *self.shape_), np.nan),
    )
    with pytest.raises(ModelError, match="diverged"):
        ids_mlflow.train(data=flows / "train.csv", **QUICK)
    assert [run.info.status for run in store.search_runs([experiment])] == ["FAILED"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_does_not_stay_running(how, experiment, store, flows):
    with background(*IDS, "train", "--data", flows / "train.csv", "--epochs", 9999) as process:
        (started,) = wait_for(lambda: store.search_runs([experiment], "params.epochs = '9999'"))
        process.send_signal(how)
        assert process.wait(60) in (130, -signal.SIGKILL)
    if how == signal.SIGKILL:
        ids_mlflow.preprocess(data=flows / "train.csv")
    assert store.get_run(started.info.run_id).info.status == "KILLED"


def test_an_interrupt_inside_a_write_leaves_the_store_unlocked(experiment, store, monkeypatch):
    execute = DefaultDialect.do_execute

    def interrupted(dialect, cursor, statement, *rest):
        execute(dialect, cursor, statement, *rest)
        if statement.startswith("SELECT") and cursor.connection.in_transaction:
            monkeypatch.setattr(DefaultDialect, "do_execute", execute)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), tracked("train", "cut short") as started:
        started.metrics({"a": 1})
        monkeypatch.setattr(DefaultDialect, "do_execute", interrupted)
        started.metrics({"a": 2, "b": 1}, 1)
    assert store.get_run(started.id).info.status == "KILLED"


def test_balancing_first_is_tagged_leaky_and_tests_on_synthetic_rows(experiment, store, flows):
    result = ids_mlflow.train(
        data=flows / "train.csv", balance="smote", balance_first=True, **TREES
    )
    assert store.get_run(result.run_id).data.tags["ids.leaky"] == "true"
    folder = artifacts_of(result.run_id)
    assert "(synthetic)" in set(pd.read_csv(folder / "test/predictions.csv")["file"])
    assert (
        len(
            set(
                json.loads((folder / "data/report.json").read_text())["class_counts"][
                    "test"
                ].values()
            )
        )
        == 1
    )
