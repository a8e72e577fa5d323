"""Every classifier takes the CNN's path: fitted, saved, explained, calibrated and registered."""

import sys
from pathlib import Path

import mlflow
import numpy as np
import pytest
from helpers import QUICK, own_flows, run, saved
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

import ids_mlflow
from ids_mlflow.classifiers import trees
from ids_mlflow.classifiers.cnn.cells import CellFinder
from ids_mlflow.classifiers.cnn.planes import Planes
from ids_mlflow.classifiers.ensemble import pooling_weights
from ids_mlflow.classifiers.forest import Forest
from ids_mlflow.classifiers.mlp import MLP
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.detection.storage import load_detector, save_detector
from ids_mlflow.errors import SettingsError
from ids_mlflow.settings import resolve
from ids_mlflow.workflows.stages import first_stages

TABULAR = {"boosting": {}, "forest": {"method__n_estimators": 20}, "mlp": {}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return str(saved(own_flows(1500), tmp_path_factory.mktemp("own") / "a.csv"))


def fitted(data, **given):
    stages = first_stages({"data": data, **given})
    return fit_detector(stages.prepared, stages.settings)


@pytest.mark.parametrize("task", ["multiclass", "binary"])
@pytest.mark.parametrize("method", TABULAR)
def test_contract(method, task, data, tmp_path):
    given = {"method": method, "task": task, "false_alarm_rate": 0.05, **TABULAR[method]}
    detector, new = fitted(data, **given), own_flows(500, seed=1)
    said, benign = detector.predict(new, explain=True), new["label"] == "Benign"
    assert (said["prediction"][benign] != "Benign").mean() < 0.1
    assert (said["prediction"][~benign] != "Benign").mean() > 0.95
    assert said["explanation"][~benign].str.startswith("bytes").mean() > 0.9

    save_detector(detector, tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".npz", ".ubj"}
    loaded = load_detector(tmp_path)
    assert loaded.predict(new, explain=True).equals(said)
    alone = [loaded.predict(new[at : at + 1])["attack_score"].item() for at in range(10)]
    np.testing.assert_allclose(alone, said["attack_score"][:10], atol=1e-4)
    assert len(loaded.predict(new[:0])) == 0
    scores = [fitted(data, **given, seed=seed).predict(new)["attack_score"] for seed in (0, 1)]
    assert [score.equals(said["attack_score"]) for score in scores] == [True, False]


@pytest.mark.filterwarnings("ignore:Stochastic")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs", "parameters"),
    [
        (Forest, RandomForestClassifier, {"n_estimators": 7, "min_samples_leaf": 3}),
        (MLP, MLPClassifier, {"hidden_layer_sizes": (5, 4), "max_iter": 9}),
    ],
)
def test_the_stored_arrays_score_as_scikit_learn_does(ours, theirs, parameters, classes):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 300, 6)).astype(np.float32)
    y, weights, model = rng.integers(classes, size=300), np.ones(300, int), ours()
    model._fit(X, y, weights, 3, **parameters)
    expected = theirs(random_state=3, **parameters).fit(X, y, weights).predict_proba(new)
    np.testing.assert_allclose(softmax(model._logits(new), axis=1), expected, atol=1e-5)


def test_a_classifier_has_parameters_of_its_own_and_checks_them(data):
    stumps = fitted(data, method="boosting", method__n_estimators="3", method__max_depth=1)
    dumps = stumps.classifier.booster_.get_dump()
    assert len(dumps) == 3 * 3 and max(tree.count("leaf") for tree in dumps) == 2
    with pytest.raises(SettingsError, match="method__max_depth=0 is not valid"):
        resolve({"method": "boosting", "method__max_depth": 0})
    with pytest.raises(SettingsError, match="did you mean 'method__max_depth'"):
        resolve({"method": "boosting", "method__maxdepth": 3})


def test_boosting_splits_a_gap_at_its_middle():
    X = np.r_[np.arange(50), np.arange(150, 200)].astype(np.float32)[:, None]
    booster = trees.boost(X, X[:, 0] > 100, 5)
    assert (trees.margins(booster, np.array([[49], [99], [100], [149]])) > 0).tolist() == [
        0,
        0,
        1,
        1,
    ]


@given(st.integers(0, 999), st.lists(st.integers(0, 300), min_size=1, max_size=4))
def test_cells_are_found_as_searchsorted_finds_them(seed, sizes):
    rng = np.random.default_rng(seed)
    edges = [np.append(np.sort(rng.normal(size=n) ** 5), np.inf).astype("f4") for n in sizes]
    X = np.transpose([rng.choice([*e[:-1], *rng.normal(size=99) ** 5], 200) for e in edges])
    X = X.astype("f4")
    expected = np.transpose([e.searchsorted(x) for e, x in zip(edges, X.T, strict=True)])
    starts = np.cumsum([0, *map(len, edges[:-1])])
    np.testing.assert_array_equal(CellFinder(np.concatenate(edges))(X), starts + expected)


def test_the_planes_show_a_narrow_band_of_attacks_and_a_value_that_repeats():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(0, 100, (4000, 2)), rng.integers(2, size=4000), np.ones(4000)]
    X[:500, 1] = 70
    planes = Planes().fit(X.astype(np.float32), (abs(X[:, 0] - 40) < 1).astype(int))
    new = np.array([[40, 70, 0, 1], [43, 20, 1, 1], [-9, 999, 5, 7]], np.float32)
    features, shares, repeats = planes.transform(new)
    assert (features == new).all() and not repeats[:, 2:].any()
    assert shares[1:, 0] - shares[0, 0] == pytest.approx([4, 4], abs=0.1)
    assert np.ptp(shares[:, 1:], axis=0) == pytest.approx(0, abs=0.5)
    assert repeats[0, 1] > 2 > 0 > repeats[1, 1]


def test_the_ensembles_weights_calibrate_it_and_pass_over_a_useless_member():
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(0, 2, (2, 20_000, 3))
    y = (truth + rng.gumbel(size=truth.shape)).argmax(axis=1)
    opinions = log_softmax(np.dstack([4 * truth, noise]), axis=1)
    assert pooling_weights(opinions, y) == pytest.approx([0.25, 0], abs=0.02)
    assert pooling_weights(opinions[:1], y[:1]) == pytest.approx([0.5, 0.5], abs=0.2)


def test_the_ensemble_takes_both_members_settings_and_is_saved_whole(data, tmp_path):
    given = {"method__n_estimators": 5, "method__orientations": 3, **QUICK}
    detector, new = fitted(data, method="ensemble", **given), own_flows(300, seed=1)
    ensemble, said = detector.classifier, detector.predict(new)
    assert ensemble.trees.booster_.num_boosted_rounds() == 5 and ensemble.imager.shape_[2] == 3
    assert (said["prediction"] == new["label"]).mean() > 0.97
    save_detector(detector, tmp_path)
    assert load_detector(tmp_path).predict(new).equals(said)


def test_boosting_is_logged_calibrated_and_registered_without_tensorflow(data, experiment, store):
    script = f"""
import sys
from ids_mlflow.cli import cli
cli.main(["train", "--data", {data!r}, "--method", "boosting", "--method__max_depth", "2",
          "--method--n-estimators=30", "--register", "trees"], standalone_mode=False)
assert not {{"tensorflow", "keras", "ai_edge_litert", "cv2"}} & set(sys.modules)
"""
    run(sys.executable, "-c", script)
    logged = store.get_run(store.get_model_version_by_alias("trees", "champion").run_id)
    assert logged.data.params.items() >= {
        ("method__max_depth", "2"),
        ("method__n_estimators", "30"),
        ("method__subsample", "1.0"),
    }
    assert "epochs" not in logged.data.params and logged.data.metrics["test_accuracy"] > 0.95
    assert store.list_artifacts(logged.info.run_id, "explanation")

    uri = ids_mlflow.calibrate(model="models:/trees@champion", data=data).model_uri
    needs = Path(mlflow.artifacts.download_artifacts(uri), "requirements.txt").read_text()
    assert "xgboost-cpu==" in needs and "litert" not in needs
    # What only training needs is out of reach, as in an environment made from those requirements.
    script = f"""
import sys, mlflow, pandas as pd
sys.modules.update(dict.fromkeys("ai_edge_litert tenacity optuna imblearn cv2".split()))
print(mlflow.pyfunc.load_model({uri!r}).predict(pd.read_csv({data!r}).query("label == 'DoS'"))[0])
"""
    assert run(sys.executable, "-c", script).stdout == "DoS\n"
