"""Scoring, unknown attacks and explanations."""

import json
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import TREES, own_flows, saved
from mlflow.exceptions import MlflowException

import ids_mlflow
from ids_mlflow.detection.rule import Rule
from ids_mlflow.errors import DataError, ModelError
from ids_mlflow.schema.layout import layout_named

DETAILS = {"details": True}


@pytest.fixture(scope="module")
def model(trained):
    return mlflow.pyfunc.load_model(trained.model_uri)


@pytest.fixture(scope="module")
def frame(flows):
    return pd.read_csv(flows / "test.csv")


def same(one, other):
    assert one["prediction"].tolist() == other["prediction"].tolist()
    np.testing.assert_allclose(one["attack_score"], other["attack_score"], atol=1e-4)


def test_spelling_order_and_types_do_not_change_an_answer(model, frame):
    expected = model.predict(frame, params=DETAILS)
    respelt = frame.iloc[:, ::-1].rename(columns=lambda name: f" {name.replace('_', ' ').title()}")
    for changed in (
        respelt.assign(extra="x"),
        frame.astype(str),
        frame.astype(object),
        frame.convert_dtypes(),
    ):
        same(model.predict(changed, params=DETAILS), expected)
    same(
        pd.concat(model.predict(frame[at : at + 1], params=DETAILS) for at in range(20)),
        expected[:20],
    )
    assert model.predict(frame.iloc[0].to_dict()).tolist() == [expected["prediction"][0]]
    assert len(model.predict(frame[:0])) == 0


def test_strange_cells_score_and_a_missing_column_is_named(model, frame):
    strange = frame[:3].assign(service=["new", None, ""], src_bytes=[np.inf, np.nan, -1e30])
    assert model.predict(strange, params=DETAILS)["attack_score"].between(0, 1).all()
    with pytest.raises(MlflowException, match="lacks the columns src_bytes"):
        model.predict(frame.drop(columns="src_bytes"))


def test_evaluate_reproduces_the_run_and_aligns_other_labels(trained, frame, flows, experiment):
    found = ids_mlflow.evaluate(model=trained.model_uri, data=flows / "test.csv").metrics
    assert found == pytest.approx({name: trained.metrics[name] for name in found})
    other = saved(frame.replace({"normal": "BENIGN", "neptune": "SYN flood"}), "other.csv")
    unaligned = ids_mlflow.evaluate(model=trained.model_uri, data=other).metrics
    assert unaligned["test_f1"] == found["test_f1"] and unaligned["test_accuracy"] < 0.8
    Path("map.csv").write_text("syn flood;DoS\n")
    assert (
        ids_mlflow.evaluate(model=trained.model_uri, data=other, label_map="map.csv").metrics
        == found
    )


@pytest.mark.parametrize(
    ("damage", "message"), [("newer", "format 99"), ("cut", "damaged"), ("gone", "damaged")]
)
def test_a_newer_or_damaged_model_is_refused(damage, message, trained, flows, experiment):
    shutil.copytree(mlflow.artifacts.download_artifacts(trained.model_uri), "copy")
    folder = Path("copy/data/detector")
    assert {path.suffix for path in folder.iterdir()} == {".json", ".npz", ".tflite", ".keras"}
    if damage == "newer":
        (folder / "manifest.json").write_text(json.dumps({"format": 99}))
    else:
        (folder / "network.tflite").write_bytes(b"x") if damage == "cut" else (
            folder / "encoder.npz"
        ).unlink()
    with pytest.raises(ModelError, match=message):
        ids_mlflow.predict(model="copy", data=flows / "test.csv")


def test_the_keras_file_can_be_trained_further(trained):
    from ids_mlflow.classifiers.cnn.backend import keras

    folder = Path(mlflow.artifacts.download_artifacts(trained.model_uri))
    network = keras.saving.load_model(folder / "data/detector/network.keras")
    network.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = [network.train_on_batch(np.ones((4, 8, 8, 6)), np.full(4, 4)) for _ in range(5)]
    assert losses[-1] < losses[0]


def test_the_cheapest_class_is_not_the_most_likely():
    costs = layout_named("kdd").cost_matrix(["Normal", "R2L"])
    logits = np.log([[0.6, 0.4], [0.7, 0.3]])
    assert Rule().decide(logits).predicted.tolist() == [0, 0]
    assert Rule(costs).decide(logits).predicted.tolist() == [1, 0]


@pytest.fixture(scope="module")
def planted(store, tmp_path_factory):
    """`bytes` alone causes the known attacks, and `jitter` alone one that training never sees."""
    frame = own_flows(6000)
    new = (
        own_flows(400, seed=1)
        .query("label == 'Benign'")
        .assign(label="New", jitter=lambda f: f["jitter"] - 90)
    )
    frame["jitter"], new["jitter"] = frame["jitter"] / 50 + 1, new["jitter"] / 50 + 1
    data = saved(pd.concat([frame, new]), tmp_path_factory.mktemp("planted") / "a.csv")
    return ids_mlflow.train(data=data, holdout="New", false_alarm_rate=0.05, epochs=2), pd.concat(
        [frame[:300], new]
    )


def test_novelty_finds_an_unseen_attack_and_explanations_find_the_planted_causes(planted):
    result, frame = planted
    assert result.metrics["test_recall_unseen"] > 0.95 and result.metrics["test_fpr"] < 0.09
    said = mlflow.pyfunc.load_model(result.model_uri).predict(frame, params={"explain": True})
    first, label = said["explanation"].str.split("; ").str[0], frame["label"].to_numpy()
    assert (first[label == "DoS"] == "bytes").mean() > 0.9
    assert (
        said["novelty_only"][label == "New"].any()
        and (first[label == "New"] == "jitter").mean() > 0.9
    )
    assert (first[said["prediction"].to_numpy() == "Benign"] == "").all()
    weights = mlflow.artifacts.download_artifacts(
        run_id=result.run_id, artifact_path="explanation/importance.csv"
    )
    assert pd.read_csv(weights, index_col=0)["DoS"].idxmax() == "bytes"


def test_explanations_find_each_attacks_cause_among_many_columns(experiment):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(5, 1, (1500, 200)).round(2)).add_prefix("f")
    # In the order of names, these are the first column, the last, and one between.
    causes = ["f0", "f150", "f99"]
    frame["label"] = rng.choice(["Benign", *causes], len(frame))
    for cause in causes:
        frame.loc[frame["label"] == cause, cause] += 100
    uri = ids_mlflow.train(data=saved(frame, "wide.csv"), **TREES).model_uri
    model = mlflow.pyfunc.load_model(uri)
    said = model.predict(frame[:200], params={"explain": True})
    for cause in causes:
        named = said["explanation"][frame["label"][:200] == cause].str.split("; ")
        assert (named.str[0] == cause).mean() > 0.9
        assert all(len(set(names)) == len(names) for names in named)


def test_calibrate_holds_the_rate_on_a_sites_other_flows(planted, experiment):
    site = own_flows(12_000, seed=2).assign(jitter=lambda frame: frame["jitter"] / 25 + 1)
    others = site[6000:].query("label == 'Benign'")
    before = planted[0].model_uri
    after = ids_mlflow.calibrate(model=before, data=saved(site[:6000], "site.csv")).model_uri
    flagged = [
        (mlflow.pyfunc.load_model(uri).predict(others) != "Benign").mean()
        for uri in (before, after)
    ]
    assert flagged[0] > 0.1 and 0.02 < flagged[1] < 0.065
    with pytest.raises(DataError, match=r"takes 20 benign flows .* there are 9"):
        ids_mlflow.calibrate(
            model=before, data=saved(others[:9].assign(label="No Label"), "few.csv")
        )


def test_evaluate_on_unknown_attacks_alone(trained, frame, experiment):
    data = saved(frame.query("label == 'neptune'").assign(label="flood"), "floods.csv")
    with pytest.raises(DataError, match="benign=LABEL"):
        ids_mlflow.evaluate(model=trained.model_uri, data=data)
    found = ids_mlflow.evaluate(model=trained.model_uri, data=data, benign="normal").metrics
    assert found["test_recall_unseen"] > 0.9 and "test_fpr" not in found
