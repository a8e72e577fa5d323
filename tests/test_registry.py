import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from helpers import BIN, IDS, background, free_port, run, wait_for

import ids_mlflow
from ids_mlflow.errors import ModelError, SettingsError


@pytest.fixture
def entrant(trained, store, experiment):
    """Makes finished runs with given scores, which all point to one real model."""

    def make(score, validation="same rows", model=True, **tags):
        tags = {f"ids.{name}": value for name, value in tags.items()}
        tags |= {"ids.entry_point": "train", "ids.validation": validation}
        with mlflow.start_run(tags=tags) as active:
            if model:
                folder = mlflow.artifacts.download_artifacts(trained.model_uri)
                mlflow.log_artifacts(folder, "model")
                mlflow.set_tag("model_uri", f"runs:/{active.info.run_id}/model")
            mlflow.log_metrics(
                {"val_macro_f1": score, "val_fpr": score, "test_macro_f1": 1 - score}
            )
        return active.info.run_id

    return make


def test_only_honest_models_on_the_same_rows_compete(entrant, store, capsys):
    entrant(0.99, validation="other rows")
    best, lowest = entrant(0.8), entrant(0.7)
    entrant(0.95, leaky="true")
    entrant(0.9, model=False, baseline="true")
    ids_mlflow.register(name="best")
    version = store.get_model_version_by_alias("best", "champion")
    assert (
        version.run_id == best
        and "0.8000" in version.description
        and "Limits" in version.description
    )
    assert "scored better (val_macro_f1 0.9000 against 0.8000)" in capsys.readouterr().err
    ids_mlflow.register(name="quiet", metric="val_fpr")
    assert store.get_model_version_by_alias("quiet", "champion").run_id == lowest
    with pytest.raises(SettingsError, match="test_accuracy is unknown"):
        ids_mlflow.register(name="best", metric="test_accuracy")
    with pytest.raises(ModelError, match="leaky"):
        ids_mlflow.register(name="best", run=entrant(1, leaky="true"))


def test_the_champion_moves_only_for_a_reason(entrant, store, flows):
    def aliases_after(**given):
        ids_mlflow.register(name="moves", **given)
        return {
            alias: int(number)
            for alias, number in store.get_registered_model("moves").aliases.items()
        }

    assert aliases_after(run=entrant(0.8)) == {"champion": 1}
    assert aliases_after(run=entrant(0.8)) == {"champion": 1, "challenger": 2}
    assert aliases_after(run=entrant(0.9)) == {"champion": 3, "challenger": 2}
    stranger = entrant(0.99, validation="other rows")
    assert aliases_after(run=stranger) == {"champion": 3, "challenger": 4}
    assert aliases_after(run=stranger, force=True) == {"champion": 4}
    assert aliases_after(undo=True) == {"champion": 3, "challenger": 4}
    assert aliases_after(undo=True) == {"champion": 1, "challenger": 3}


def test_a_labelled_file_decides_between_strangers(trained, flows, experiment):
    ids_mlflow.train(
        data=flows / "train.csv", epochs=1, min_steps=1, learning_rate=1e-6, register="file"
    )
    assert ids_mlflow.register(name="file", run=trained.run_id).alias == "challenger"
    assert (
        ids_mlflow.register(name="file", run=trained.run_id, data=flows / "test.csv").alias
        == "champion"
    )


def test_train_register_serve_request(server, flows, tmp_path):
    at_server = {"cwd": tmp_path, "MLFLOW_TRACKING_URI": server}
    run(
        *IDS,
        "train",
        "--data",
        flows / "train.csv",
        "--epochs",
        1,
        "--register",
        "served",
        **at_server,
    )
    run(
        *IDS,
        "predict",
        "--model",
        "models:/served@champion",
        "--data",
        flows / "test.csv",
        **at_server,
    )
    expected, frame = pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(flows / "test.csv")
    assert expected["prediction"].nunique() > 2
    port = free_port()
    options = [
        "-m",
        "models:/served@champion",
        "--env-manager",
        "local",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    with background(BIN / "mlflow", "models", "serve", *options, **at_server):
        wait_for(lambda: requests.get(f"http://127.0.0.1:{port}/ping").ok)
        url = f"http://127.0.0.1:{port}/invocations"
        as_csv = requests.post(url, frame.to_csv(index=False), headers={"Content-Type": "text/csv"})
        as_json = requests.post(
            url, json={"dataframe_split": frame.to_dict("split"), "params": {"details": True}}
        )
        lacking = requests.post(
            url, json={"dataframe_records": frame[:1].drop(columns="flag").to_dict("records")}
        )
    details = pd.DataFrame(as_json.json()["predictions"])
    assert (
        as_csv.json()["predictions"]
        == details["prediction"].tolist()
        == expected["prediction"].tolist()
    )
    np.testing.assert_allclose(details["attack_score"], expected["attack_score"], atol=1e-5)
    assert lacking.status_code == 400 and "lacks the columns flag" in lacking.text
