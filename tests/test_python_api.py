"""The package as a library: the estimator, DataFrames, results and types."""

import inspect
import pickle
import sys

import joblib
import numpy as np
import pytest
from helpers import QUICK, ROOT, own_flows, run, saved
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import ids_mlflow
from ids_mlflow import IdsClassifier
from ids_mlflow._utils import cache
from ids_mlflow.datasets import demo
from ids_mlflow.errors import SettingsError
from ids_mlflow.workflows.imaging import imaging

FRAME = own_flows(400).assign(src_ip="10.0.0.1")
X, Y = FRAME.drop(columns="label"), FRAME["label"]
TREES = {"method": "boosting", "method__n_estimators": 10}


def test_scikit_learns_checks():
    found = check_estimator(IdsClassifier(method="boosting"), on_fail=None, on_skip=None)
    failed = {each["check_name"]: each["exception"] for each in found if each["status"] == "failed"}
    assert len(found) > 45 and not failed


def test_cross_validation_and_search_leave_no_flows_behind():
    before = cache.entries()
    assert cross_val_score(IdsClassifier(**TREES), X, Y, cv=2, scoring="f1_macro").min() > 0.95
    search = GridSearchCV(IdsClassifier(**TREES), {"drop": ["bytes", None]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"drop": None} and cache.entries() == before


def test_a_network_survives_clone_and_joblib(tmp_path):
    model = clone(IdsClassifier(**QUICK, method__orientations=3)).fit(X, Y)
    assert model.get_params()["method__orientations"] == 3
    assert model.classes_.tolist() == sorted({*Y}) and model.score(X, Y) > 0.85
    assert [*model.report_["left_out_columns"]] == ["src_ip"]
    joblib.dump(model, tmp_path / "model")
    again = pickle.loads(pickle.dumps(joblib.load(tmp_path / "model")))
    np.testing.assert_array_equal(again.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))


def test_labels_come_back_as_they_were_given():
    flows = demo.generate(800)
    features, labels = flows.drop(columns="label"), flows["label"]
    for y in (labels, labels != "normal", labels.str.len() * (labels != "normal")):
        said = IdsClassifier(**TREES).fit(features, y).predict(features)
        assert said.dtype.kind in y.to_numpy().dtype.kind + "U" and (said == y).mean() > 0.9
    for model in (
        IdsClassifier(**TREES, task="multiclass").fit(features, labels),
        IdsClassifier(**TREES).fit(flows),
    ):
        assert "DoS" in model.classes_ and model.score(features, labels) > 0.9


def test_a_flow_that_cannot_be_scored_is_not_benign():
    holes = X.astype({"bytes": object})
    holes.loc[1, "bytes"] = "oops"
    for y, mark in ((Y, "Unscored"), ((Y != "Benign").astype(int), -1)):
        model = IdsClassifier(**TREES).fit(X, y)
        with pytest.warns(UserWarning, match="1 flows cannot be scored"):
            assert model.predict(holes[:3]).tolist() == [y[0], mark, y[2]]
            assert np.isnan(model.predict_proba(holes[:3])[:, 0]).tolist() == [False, True, False]


def test_frames_lists_and_a_runs_settings(experiment, store, capfd):
    parts = [saved(FRAME[:200], "a.csv"), saved(FRAME[200:], "b, c.csv")]
    from_frame = ids_mlflow.train(data=FRAME, **TREES, drop="jitter", quiet=True)
    from_files = ids_mlflow.train(data=parts, settings=from_frame.run_id, quiet=True)
    assert from_frame.metrics["test_roc_auc"] == from_files.metrics["test_roc_auc"]
    params = store.get_run(from_files.run_id).data.params
    assert (params["drop"], params["dataset"]) == ("jitter", "a.csv, b, c.csv")

    expected = from_frame.detector.predict(X)["prediction"].tolist()
    for data, output in ((X, "p.csv"), (parts, "p.jsonl.gz"), (X, "p.parquet")):
        scored = ids_mlflow.predict(model=from_files, data=data, output=output, quiet=True)
        assert scored.predictions["prediction"].tolist() == expected
    tested = pickle.loads(pickle.dumps(from_frame)).predictions
    assert tested["truth"].tolist() == Y[tested["row"] - 1].tolist()
    assert from_frame.tables["per_class"]["support"].to_dict() == dict(
        tested["truth"].value_counts()
    )
    assert scored.metrics["rows/scored"] == 400 and capfd.readouterr() == ("", "")
    with pytest.raises(SettingsError, match="a list of them, or a DataFrame"):
        ids_mlflow.train(data=X.to_numpy())


@pytest.mark.parametrize("name", ids_mlflow.__all__)
def test_public_names_are_documented(name):
    documented = inspect.getdoc(imaging if name == "imaging" else getattr(ids_mlflow, name))
    assert name in dir(ids_mlflow) and documented
    if name.islower():
        assert "\nParameters\n" in documented and f">>> ids_mlflow.{name}(" in documented


@pytest.mark.slow
def test_a_type_checker_knows_every_function_and_setting(tmp_path):
    right = """import ids_mlflow
from ids_mlflow.imaging import Gabor
result = ids_mlflow.train(data=["a.csv"], method=Gabor(), epochs=3, split="time", quiet=True)
ids_mlflow.register(name="ids", run=result.run_id).version + 1
ids_mlflow.imaging(export="png", gabor_sigma=1).metrics
ids_mlflow.imaging.Gabor(orientations=4)
ids_mlflow.IdsClassifier(method="boosting", method__max_depth=3).predict
""".splitlines()
    wrong = """ids_mlflow.trian()
ids_mlflow.train(epocs=3)
ids_mlflow.train(epochs="x")
ids_mlflow.train(split="tiem")
ids_mlflow.preprocess(epochs=3)
ids_mlflow.predict(data="a.csv")
ids_mlflow.IdsClassifier(data="a.csv")
result.metrix
""".splitlines()
    (tmp_path / "use.py").write_text("\n".join(right + wrong))
    command = (sys.executable, "-m", "mypy", tmp_path / "use.py")
    lines = run(*command, cwd=ROOT, check=False).stdout.splitlines()
    refused = {int(line.split(":")[1]) for line in lines if "use.py" in line and ": error" in line}
    assert refused == {*range(len(right) + 1, len(right + wrong) + 1)}, lines
