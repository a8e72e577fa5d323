"""task=anomaly: learning from benign or unlabelled flows alone."""

import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import own_flows, prepared_from, run, saved
from sklearn.ensemble import IsolationForest

import ids_mlflow
from ids_mlflow.detection.fit import check_trainable, fit_detector
from ids_mlflow.detection.isolation import RobustNovelty
from ids_mlflow.detection.novelty import Novelty
from ids_mlflow.detection.storage import load_detector, save_detector
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.settings import resolve
from ids_mlflow.workflows.stages import first_stages

NEW = own_flows(10_000, seed=1)
ATTACK = (NEW["label"] != "Benign").to_numpy()


def unlabelled(rows=3000, attacks=0):
    frame = own_flows(2 * rows + 100)
    benign = frame["label"] == "Benign"
    frame = pd.concat([frame[benign][: rows - attacks], frame[~benign][:attacks]])
    return frame.drop(columns="label").sample(frac=1, random_state=0)


def fitted(frame, folder, **given):
    stages = first_stages({"data": str(saved(frame, folder / "a.csv")), "task": "anomaly", **given})
    check_trainable(stages.prepared, stages.settings)
    return fit_detector(stages.prepared, stages.settings)


def rates(detector):
    flagged = detector.predict(NEW)["prediction"].to_numpy() == "Attack"
    return flagged[~ATTACK].mean(), flagged[ATTACK].mean()


def test_unlabelled_flows_to_a_champion_without_tensorflow(experiment, store):
    data, labelled = saved(unlabelled(), "a.csv"), saved(NEW[:2000], "labelled.csv")
    script = f"""
import sys
from ids_mlflow.cli import cli
cli.main(["train", "--data", {data!r}, "--task", "anomaly", "--register", "site"],
         standalone_mode=False)
assert not {{"tensorflow", "keras", "ai_edge_litert", "cv2", "xgboost"}} & set(sys.modules)
"""
    shown = run(sys.executable, "-c", script).stdout
    assert "fpr" in shown and "macro_f1" not in shown
    first = store.get_run(store.get_model_version_by_alias("site", "champion").run_id)
    assert first.data.params["false_alarm_rate"] == "0.01" and first.data.metrics["test_fpr"] < 0.03
    assert "test_recall" not in first.data.metrics

    champion = "models:/site@champion"
    said = mlflow.pyfunc.load_model(champion).predict(NEW[:300], params={"explain": True})
    assert said["explanation"][ATTACK[:300]].str.startswith("bytes").mean() > 0.95
    found = ids_mlflow.evaluate(model=champion, data=labelled).metrics
    assert found["test_recall"] > 0.95 and found["test_accuracy"] > 0.95
    elsewhere = saved(unlabelled().assign(jitter=lambda frame: 2 * frame["jitter"]), "other.csv")
    found = ids_mlflow.calibrate(model=champion, data=elsewhere).metrics
    assert found["flagged_before"] > 0.05 and 0.005 < found["flagged_after"] <= 0.01

    ids_mlflow.train(data=data, task="anomaly", false_alarm_rate=0.001)
    undecided = ids_mlflow.register(name="site")
    assert undecided.alias == "challenger" and "data=FILE" in undecided.reason
    assert "its macro_f1 is" in ids_mlflow.register(name="site", data=labelled).reason


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_rate_holds_and_numbers_beyond_the_range_are_found(rate, tmp_path):
    false_alarms, recall = rates(fitted(unlabelled(), tmp_path, false_alarm_rate=rate))
    assert rate / 3 < false_alarms < 1.5 * rate and recall == 1


def test_thresholds_from_a_small_table_are_within_reach(tmp_path):
    def wide(rows, seed):
        return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 30))).add_prefix("f")

    detector = fitted(wide(1000, 0), tmp_path, false_alarm_rate=0.05)
    assert 0.005 < (detector.predict(wide(10_000, 1))["prediction"] == "Attack").mean() < 0.06


def test_attacks_among_the_flows_are_found_if_their_share_is_stated(tmp_path):
    frame = unlabelled(attacks=90)
    assert rates(fitted(frame, tmp_path))[1] < 0.5
    false_alarms, recall = rates(fitted(frame, tmp_path, contamination=0.04))
    assert false_alarms < 0.02 and recall > 0.9


def test_the_stored_isolation_forest_scores_as_scikit_learns(tmp_path):
    detector = fitted(unlabelled(attacks=30), tmp_path, contamination=0.01)
    (folder := tmp_path / "model").mkdir()
    save_detector(detector, folder)
    pd.testing.assert_frame_equal(load_detector(folder).predict(NEW), detector.predict(NEW))

    X = np.random.default_rng(0).normal(size=(1000, 4)).astype(np.float32)
    novelty = RobustNovelty().fit(X, np.ones(4, bool))
    forest = IsolationForest(random_state=0).fit(novelty._squashed(X))
    expected = -forest.score_samples(novelty._squashed(3 * X))
    # It approximates the harmonic numbers.
    np.testing.assert_allclose(novelty.isolation(3 * X), expected, rtol=0.02)
    assert (novelty.score(3 * X) >= Novelty.score(novelty, 3 * X)).all()


@pytest.mark.parametrize("split", ["random", "time", "file", "official"])
def test_attack_labels_serve_the_test_alone(split, tmp_path):
    frame = own_flows(2000).assign(ts=1.6e9 + np.arange(2000)).replace({"Benign": "normal"})
    frame["code"] = np.where(frame["label"] == "normal", "a", "b")
    (folder := tmp_path / "days").mkdir()
    for day in range(5):
        saved(frame[400 * day :][:400], folder / f"{day}.csv")
    given = {"test_data": saved(frame[:200], tmp_path / "b.csv")} if split == "official" else {}
    prepared = prepared_from(folder, task="anomaly", split=split, **given)
    assert prepared.classes == prepared.trained_classes == ["Benign", "Attack"]
    assert not prepared.train.y.any() and not prepared.val.y.any()
    assert prepared.test.y.mean() == pytest.approx(0.4, abs=0.07)
    assert prepared.encoder.high_[prepared.encoder.names_.index("bytes")] < 1000
    rows = sum(len(part.y) for part in (prepared.train, prepared.val, prepared.test))
    assert rows + prepared.report["dropped_rows"]["attack outside the test part"] == len(
        prepared.table
    )
    assert "code" in prepared.report["left_out_columns"]


def test_beside_benign_labels_unlabelled_flows_need_a_stated_share_and_are_not_tested(tmp_path):
    frame = own_flows(2000)
    frame.loc[:999, "label"] = "Background"
    data = saved(frame, tmp_path / "a.csv")
    plain, stated = (prepared_from(data, task="anomaly", contamination=c) for c in (0, 0.1))
    assert plain.train.rows.min() >= 1000 > stated.train.rows.min()
    assert stated.test.rows.min() >= 1000


def test_novelty_sees_a_broken_relation_between_values_that_are_usual_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6)).astype(np.float32)
    X[:, 1] = np.abs(X[:, 0])
    novelty, new = Novelty().fit(X[:4000], np.ones(6, bool)), X[4000:]
    broken = new.copy()
    broken[:, 1] = rng.permutation(new[:, 1])
    assert (novelty.score(broken) > np.quantile(novelty.score(new), 0.99)).mean() > 0.6
    alone = [novelty.score(row[None]).item() for row in new[:20]]
    np.testing.assert_allclose(alone, novelty.score(new)[:20], rtol=3e-4)


@pytest.mark.parametrize("label", [{}, {"label": "Benign"}])
def test_a_table_without_attacks_is_told_of_the_task(label, tmp_path):
    data = saved(unlabelled(500).assign(**label), tmp_path / "a.csv")
    with pytest.raises(DataError, match="task=anomaly"):
        prepared_from(data)
    assert len(prepared_from(data, task="anomaly").train.y) == 360


def test_what_does_not_fit_the_task_is_refused(tmp_path):
    for given in ({"task": "anomaly", "method": "gabor"}, {"contamination": 0.01}):
        with pytest.raises(SettingsError, match="task=anomaly"):
            resolve(given)
    with pytest.raises(DataError, match="benign=LABEL"):
        fitted(own_flows().replace({"Benign": "fine"}), tmp_path)
    with pytest.raises(DataError, match="takes 1000 benign flows"):
        fitted(unlabelled(500), tmp_path, false_alarm_rate=0.001)
