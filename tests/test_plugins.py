import json

import mlflow
import pandas as pd
import pytest
from helpers import own_flows, saved
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score

from ids_mlflow.errors import DataError


def test_the_evaluator_takes_a_scikit_learn_classifier(experiment, store):
    frame = own_flows().drop(columns="proto")
    X, y = frame[["duration", "jitter"]].assign(bytes=frame["bytes"] % 3500 / 999), frame["label"]
    model = LogisticRegression().fit(X, y)
    with mlflow.start_run() as run:
        uri = mlflow.sklearn.log_model(model, name="plain", pip_requirements=[]).model_uri
        result = mlflow.models.evaluate(
            uri, X.assign(y=y), targets="y", model_type="classifier", evaluators="ids"
        )
    assert result.metrics["macro_f1"] == pytest.approx(
        f1_score(y, model.predict(X), average="macro")
    )
    assert result.metrics["roc_auc"] == pytest.approx(
        roc_auc_score(y == "Benign", model.predict_proba(X)[:, 0])
    )
    assert store.get_run(run.info.run_id).data.metrics["fpr"] == result.metrics["fpr"]
    assert result.artifacts["confusion_counts"].content.width > 500


def test_the_evaluator_takes_our_model_and_raw_labels(trained, flows, experiment):
    frame = pd.read_csv(flows / "test.csv")
    found = mlflow.models.evaluate(
        trained.model_uri, frame, targets="label", model_type="classifier", evaluators="ids"
    )
    for name in ("accuracy", "roc_auc", "cost"):
        assert found.metrics[name] == pytest.approx(trained.metrics[f"test_{name}"])


def test_the_evaluator_stays_out_unless_named(experiment):
    frame = pd.DataFrame({"y": [0, 1, 1, 0], "said": [0, 1, 0, 0]})
    given = {"data": frame, "targets": "y", "predictions": "said", "model_type": "classifier"}
    assert "fnr" not in mlflow.models.evaluate(**given).metrics
    assert mlflow.models.evaluate(**given, evaluators="ids").metrics["fnr"] == 0.5
    assert (
        mlflow.models.evaluate(**given, evaluators="ids", evaluator_config={"benign": 1}).metrics[
            "fnr"
        ]
        == 0
    )


def test_a_runs_input_loads_back(trained, store, flows):
    inputs = {
        item.tags[0].value: item for item in store.get_run(trained.run_id).inputs.dataset_inputs
    }
    loaded = mlflow.data.get_source(inputs["test"]).load()
    pd.testing.assert_frame_equal(loaded, pd.read_csv(flows / "test.csv"), check_dtype=False)


def test_a_changed_input_is_refused_and_a_named_one_is_found_again(experiment, store, tmp_path):
    with mlflow.start_run() as run:
        mlflow.log_input(mlflow.data.from_flows(saved(own_flows(), "a.csv")))
    saved(own_flows(seed=1), "a.csv")
    with pytest.raises(DataError, match="checksum differs"):
        mlflow.data.get_source(store.get_run(run.info.run_id).inputs.dataset_inputs[0]).load()
    source = mlflow.data.from_flows(dataset="demo", role="test").source
    fields = json.loads(source.to_json())
    fields["files"][0]["path"] = str(tmp_path / "elsewhere/test.csv")
    assert len(type(source).from_dict(fields).load()) == 5000
