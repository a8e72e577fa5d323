import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier
from uuid import uuid4

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from helpers import BIN, IDS, background, environment, free_port, run, run_id_in, saved, wait_for
from variants import remembering, variant

import ids_mlflow
from ids_mlflow.datasets import demo
from ids_mlflow.detection.promises import broken_promise
from ids_mlflow.detection.thresholds import Signals
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.readers import files
from ids_mlflow.tracking import lock
from ids_mlflow.tracking.models import fetch_detector, run_of
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.store import client
from ids_mlflow.tracking.trained_on import TrainedOn
from ids_mlflow.workflows import register as workflow


@pytest.fixture
def entrant(trained, experiment, tmp_path):
    """Makes finished runs with given scores, around one real model or a variant of it."""
    plain = variant(trained.model_uri, tmp_path / "plain")
    learnt = TrainedOn.of(run_of(trained.model_uri))

    def make(score=0.5, change=None, metrics=(), trained_on=learnt, model=True, **tags):
        tags = {"entry_point": "train", "validation": "same rows"} | tags
        with mlflow.start_run(tags={f"ids.{key}": tag for key, tag in tags.items()}) as active:
            run_id, folder = active.info.run_id, tmp_path / uuid4().hex
            if model:
                variant(str(plain), folder / "model", change)
                trained_on.log(Run(run_id, folder))
                mlflow.log_artifacts(folder)
                mlflow.set_tag("model_uri", f"runs:/{run_id}/model")
            figures = {"val_macro_f1": score, "val_fpr": score, "val_recall": 1, "rows/val": 300}
            mlflow.log_metrics(figures | {"test_macro_f1": 1 - score} | dict(metrics))
        return run_id

    return make


@pytest.fixture(scope="module")
def detector(trained):
    return fetch_detector(trained.model_uri)


@pytest.fixture
def name():
    return uuid4().hex


@pytest.fixture
def register(name):
    return lambda run=None, **given: ids_mlflow.register(name=name, run=run, **given)


def champion_of(name):
    return client().get_model_version_by_alias(name, "champion")


def moves_of(name, version):
    tags = client().get_model_version(name, version).tags
    return [tags[key].split(", ")[1].split(":")[0] for key in sorted(tags)]


def with_rate(rate):
    rng = np.random.default_rng(0)
    return lambda d: d.rule.hold(rate, Signals(rng.random((2, 999)), np.ones(999, int)))


def confused(detector):
    """A worse model: it swaps two classes of attack."""
    detector.classes[1:3] = detector.classes[2:0:-1]


def test_only_honest_models_on_the_same_rows_compete(entrant, store, capsys):
    entrant(0.99, validation="other rows")
    best, lowest = entrant(0.8), entrant(0.7)
    entrant(0.95, leaky="true")
    entrant(0.9, model=False)  # as the baselines of 0.1.0
    entrant(0.96, metrics={"val_by_flow/macro_f1": 0.4})
    store.delete_run(deleted := entrant(0.97))
    entrant(1, metrics={"rows/val": 1}, validation="one row")
    entrant(0.98, synthetic="true", validation="the demo's")
    ids_mlflow.register(name="best")
    version = champion_of("best")
    assert version.run_id == best
    assert "0.8000" in version.description and "Limits" in version.description
    assert "passed over for having no model: 1" in capsys.readouterr().err
    ids_mlflow.register(name="quiet", metric="val_fpr")
    assert champion_of("quiet").run_id == lowest
    with pytest.raises(SettingsError, match="test_accuracy is unknown"):
        ids_mlflow.register(name="best", metric="test_accuracy")
    for refused, why in ((entrant(1, leaky="true"), "leaky"), (deleted, "was deleted")):
        with pytest.raises(ModelError, match=why):
            ids_mlflow.register(name="best", run=refused, force=True)


def test_a_better_score_does_not_excuse_a_broken_promise(entrant, register, name):
    register(entrant(0.7, with_rate(0.02)))
    keeping, found = entrant(0.8, with_rate(0.01), {"val_fpr": 0.01}), register(entrant(0.9))
    assert found.alias == "challenger" and "false_alarm_rate is unset" in found.reason
    register()
    assert champion_of(name).run_id == keeping


def test_a_rate_that_is_set_but_not_kept_is_a_broken_promise(entrant, register):
    register(entrant(0.8, with_rate(0.01), {"val_fpr": 0.006}))
    loud = entrant(0.9, with_rate(0.01), {"val_fpr": 0.006, "val_by_flow/fpr": 0.22})
    found = register(loud)
    assert found.alias == "challenger" and "flags 22.0% of the benign flows" in found.reason
    assert register(entrant(0.9, with_rate(0.01), {"val_fpr": 0.019})).alias == "champion"


def test_the_champion_moves_only_for_a_reason(entrant, register, name, store):
    def aliases_after(*run, **given):
        register(*run, **given)
        return {alias: int(n) for alias, n in store.get_registered_model(name).aliases.items()}

    assert aliases_after(entrant(0.8)) == {"champion": 1}
    assert aliases_after(entrant(0.8)) == {"champion": 1, "challenger": 2}
    assert aliases_after(entrant(0.9)) == {"champion": 3, "challenger": 2}
    stranger = entrant(0.99, validation="other rows")
    assert aliases_after(stranger) == {"champion": 3, "challenger": 4}
    assert aliases_after(stranger, force=True) == aliases_after(stranger) == {"champion": 4}
    assert aliases_after(undo=True) == {"champion": 3, "challenger": 4}
    assert aliases_after(undo=True) == {"champion": 1, "challenger": 3}
    assert moves_of(name, 3) == ["won", "replaced", "restored", "undone"]
    assert moves_of(name, 4) == ["lost", "forced", "undone"]
    reason = store.get_model_version(name, 2).tags["ids.move.1"]
    assert "macro_f1 is 0.8000, no better than the champion's 0.8000" in reason


def narrower(detector):
    detector.encoder.keys_[0] = "another"


@pytest.mark.parametrize(
    ("champion", "newcomer", "why"),
    [
        (None, remembering(dataset="demo"), "synthetic flows"),
        (narrower, None, "needs the columns duration"),
        (with_rate(0.02), None, "false_alarm_rate is unset"),
        (with_rate(0.02), with_rate(0.05), "false_alarm_rate is 0.05"),
        (None, remembering(task="binary"), "its task is binary"),
        (None, lambda detector: detector.classes.pop(), "lacks the champion's classes U2R"),
        (
            None,
            remembering(labels=dict.fromkeys(["normal", "satan"], "benign")),
            "takes satan for benign",
        ),
    ],
)
def test_promises(champion, newcomer, why, detector):
    old, new = (
        deepcopy(detector, {id(detector.classifier): detector.classifier}) for _ in range(2)
    )
    for model, change in ((old, champion), (new, newcomer)):
        if change:
            change(model)
    assert why in broken_promise(new, old)
    assert broken_promise(new, new) is None


def test_validation_rows_must_be_enough_untrained_and_count_with_copies(entrant, register, name):
    register(entrant(0.8))
    found = register(entrant(0.9, metrics={"val_by_flow/macro_f1": 0.3}))
    assert found.alias == "challenger" and "much worse by flow" in found.reason
    assert "0.9000 (0.3000 by flow)" in client().get_model_version(name, 2).description
    untrained = {"val_untrained/rows": 99, "val_untrained/macro_f1": 0.7}
    assert register(entrant(0.9, metrics=untrained)).alias == "challenger"
    register(entrant(0.5, metrics={"rows/val": 19}), force=True)
    assert "are too few" in register(entrant(0.9, metrics={"rows/val": 19})).reason


def test_a_file_decides_on_one_truth(entrant, register, flows, tmp_path):
    data = flows / "test.csv"
    register(entrant(change=confused, validation="other rows"))
    # It answers as the champion does, and would be right under its own map.
    swapped = remembering(renames={"dos": "Probe", "probe": "DoS"})
    found = register(entrant(change=lambda d: (confused(d), swapped(d))), data=data)
    assert found.alias == "challenger" and "no better" in found.reason

    better = entrant()
    assert register(better).alias == "challenger"
    (tmp_path / "map.yaml").write_text("DoS: Probe\nProbe: DoS")
    assert register(better, data=data, label_map="map.yaml").alias == "challenger"
    with pytest.raises(SettingsError, match="data=FILE"):
        register(better, label_map="map.yaml")
    found = register(better, data=data)
    assert found.alias == "champion" and "800 distinct rows of test.csv" in found.reason


def test_a_file_counts_only_where_neither_model_trained(entrant, register, flows):
    train, test = (pd.read_csv(flows / f"{part}.csv") for part in ("train", "test"))
    register(entrant(change=confused, trained_on=TrainedOn(np.zeros(1, np.uint64))))
    better, older = (
        entrant(),
        entrant(trained_on=TrainedOn(None, [files.sha256(flows / "train.csv")])),
    )
    for run_id, data in ((better, saved(train[::-1], "copy.csv")), (older, flows / "train.csv")):
        assert "and the champion was not" in register(run_id, data=data).reason
    benign, attacks = test.query("label == 'normal'"), test.query("label != 'normal'")
    for few in (pd.concat([test[:19]] * 9), attacks, pd.concat([benign, *[attacks[:4]] * 9])):
        assert "are too few" in register(better, data=saved(few, "few.csv")).reason
    found = register(better, data=saved(pd.concat([train[:300], test, test]), "mixed.csv"))
    # Nine in ten of the first file's rows were trained on.
    assert found.alias == "champion" and 810 < int(found.reason.split()[2]) < 850


def test_copies_count_in_a_file(entrant, register, trained, flows):
    frame = pd.read_csv(flows / "test.csv")
    register(entrant(change=confused))
    # A flow that only the champion gets right, many times over.
    said = mlflow.pyfunc.load_model(trained.model_uri).predict(frame)
    copies = [frame[said == "Probe"][:1].assign(label="neptune")] * 2000
    data = saved(pd.concat([frame, *copies]), "copies.csv")
    found = register(entrant(), data=data, metric="accuracy")
    assert found.alias == "challenger" and "much worse by flow" in found.reason


def test_a_newcomer_gains_nothing_by_unscored_flows(entrant, register, flows):
    def tolerant(detector):
        detector.encoder.always_filled_[:], detector.encoder.most_blanks_ = False, 41

    frame = pd.read_csv(flows / "test.csv")
    register(entrant(change=tolerant))
    newcomer, numbers = entrant(), list(frame.select_dtypes("number"))
    for count, why in ((5, "no better"), (100, "leaves 12% of the flows"), (500, "refuses flows")):
        holes = frame.copy()
        holes.loc[: count - 1, numbers] = None
        holes.loc[: count - 1, "label"] = "buffer_overflow"  # which neither would get right
        found = register(newcomer, data=saved(holes, f"{count}.csv"), metric="accuracy")
        assert found.alias == "challenger" and why in found.reason


def test_deleted_versions_are_passed_over(entrant, register, name, store):
    with pytest.raises(ModelError, match="nothing to undo"):
        register(undo=True)
    assert not store.search_registered_models(f"name = '{name}'")
    runs = [entrant(score) for score in (0.5, 0.6, 0.7, 0.8)]
    assert [register(run_id).version for run_id in runs] == [1, 2, 3, 4]
    store.delete_model_version(name, 4)
    assert register(undo=True).version == 3
    store.delete_model_version(name, 2)
    assert register(undo=True).version == 1
    with pytest.raises(ModelError, match="nothing to undo"):
        register(undo=True)
    assert register(runs[1]).version == 5 == int(champion_of(name).version)


def test_undo_follows_what_0_1_0_stored(entrant, register, name, store):
    for number in (1, 2, 3):
        mlflow.register_model(f"runs:/{entrant()}/model", name)
        if number > 1:
            store.set_model_version_tag(name, number, "ids.previous_champion", number - 1)
    store.set_registered_model_alias(name, "champion", 3)
    assert [register(undo=True).version for _ in range(2)] == [2, 1]


def test_a_champion_without_its_run_is_challenged(entrant, register, name, trained, flows, store):
    store.create_registered_model(name)
    folder = variant(trained.model_uri, "kept", confused).absolute()
    store.create_model_version(name, str(folder), run_id="0" * 32)
    store.set_registered_model_alias(name, "champion", 1)
    newcomer = entrant()
    assert "the champion's run is gone" in register(newcomer).reason
    lost = folder.rename("lost")
    assert "the champion cannot be loaded" in register(newcomer).reason
    lost.rename(folder)
    found = register(newcomer, data=flows / "test.csv")
    assert found.alias == "champion" and "as far as is known" in found.reason


def test_a_name_works_everywhere_or_is_refused(entrant, flows, store, experiment):
    for bad in ("a?b", "a#b", "a/b", "a@b", "a\tb", "..", "x" * 257):
        with pytest.raises(ModelError, match="cannot name a model"):
            ids_mlflow.train(data=flows / "train.csv", register=bad)
    assert not store.search_runs([experiment])
    odd = 'site (é) 5% %2F & "b"'
    for score in (0.5, 0.6):
        assert ids_mlflow.register(name=odd, run=entrant(score)).alias == "champion"
    assert ids_mlflow.register(name=odd, undo=True).version == 1
    assert mlflow.models.Model.load(f"models:/{odd}@champion").flavors


@pytest.mark.parametrize("first", [pytest.param(True, marks=pytest.mark.slow), False])
def test_simultaneous_calls_end_with_the_best(first, entrant, register, name, monkeypatch):
    if not first:
        register(entrant(0.5))
    runs, met, decide = [entrant(s) for s in (0.9, 0.8, 0.7)], Barrier(3), workflow._decide
    waiting = set(runs)

    def together(run, *others):
        """All win against the same champion before any of them writes."""
        decided = decide(run, *others)
        if run.info.run_id in waiting:
            waiting.remove(run.info.run_id)
            met.wait(120)
        return decided

    monkeypatch.setattr(workflow, "_decide", together)
    with ThreadPoolExecutor(3) as pool:
        assert len({found.version for found in pool.map(register, runs)}) == 3
    assert champion_of(name).run_id == runs[0]


def test_a_killed_caller_blocks_nobody_for_good(
    entrant, register, name, store, monkeypatch, capsys
):
    store.create_registered_model(name, {"ids.lock.killed": ""})
    monkeypatch.setattr(lock, "_STALE_SECONDS", 0.01)
    assert register(entrant()).alias == "champion"
    assert "Taking over" in capsys.readouterr().err
    assert list(store.get_registered_model(name).tags) == ["ids.champions"]


@pytest.mark.slow
def test_a_registry_that_is_set_later_is_used(entrant, register, name, tmp_path):
    register(entrant(0.9))
    before = mlflow.get_registry_uri()
    mlflow.set_registry_uri(f"sqlite:///{tmp_path}/names.db")
    try:
        assert [register(entrant(score)).version for score in (0.5, 0.6)] == [1, 2]
        assert int(champion_of(name).version) == 2
    finally:
        mlflow.set_registry_uri(None)
        os.environ.pop("MLFLOW_REGISTRY_URI", None)  # which setting it leaves behind
    assert mlflow.get_registry_uri() == before and int(champion_of(name).version) == 1


@pytest.mark.slow
def test_machines_race_against_one_server(entrant, server, name, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    monkeypatch.delenv("MLFLOW_EXPERIMENT_ID")
    runs = [entrant(score) for score in (0.9, 0.8, 0.7, 0.6)]
    callers = [
        subprocess.Popen(
            [*IDS, "register", "--name", name, "--run", run_id],
            env=environment(IDS_MLFLOW_CACHE=tmp_path / run_id),
        )
        for run_id in runs
    ]
    assert [caller.wait(600) for caller in callers] == [0] * 4
    assert champion_of(name).run_id == runs[0]


@pytest.mark.slow
def test_real_contests_with_a_registry_apart_and_a_collected_run(flows, tmp_path):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    stores = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_REGISTRY_URI": uri.replace("mlflow.", "names.")}
    other = saved(demo.generate(2000, seed=5), tmp_path / "other.csv")

    def said(*command):
        return run(*IDS, *command, cwd=tmp_path, **stores).stdout

    def trained(data, *more):
        return run_id_in(
            said("train", "--data", data, "--method", "boosting", "--register", "ids", *more)
        )

    weak = trained(flows / "train.csv", "--method__n_estimators", 1, "--method__max_depth", 1)
    contest = ("register", "--name", "ids", "--run", trained(other), "--data")
    run(BIN / "mlflow", "runs", "delete", "--run-id", weak, **stores)
    run(BIN / "mlflow", "gc", "--backend-store-uri", uri, **stores)
    assert "challenger: it was trained on other.csv" in said(*contest, other)
    assert "Version 2 is models:/ids@champion" in said(*contest, flows / "test.csv")
    assert "Version 1 is models:/ids@champion" in said("register", "--name", "ids", "--undo")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gabor", "boosting"])
def test_train_register_serve_request(method, server, flows, tmp_path):
    at_server = {"cwd": tmp_path, "MLFLOW_TRACKING_URI": server}
    run(
        *IDS,
        "train",
        "--data",
        flows / "train.csv",
        "--epochs",
        1,
        "--method",
        method,
        "--register",
        method,
        **at_server,
    )
    run(
        *IDS,
        "predict",
        "--model",
        f"models:/{method}@champion",
        "--data",
        flows / "test.csv",
        **at_server,
    )
    expected, frame = pd.read_csv(tmp_path / "predictions.csv"), pd.read_csv(flows / "test.csv")
    assert expected["prediction"].nunique() > 2
    port = free_port()
    options = [
        "-m",
        f"models:/{method}@champion",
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
