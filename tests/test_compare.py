import shutil
import signal
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import IDS, background, own_flows, run, saved, wait_for
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ids_mlflow
from ids_mlflow.errors import IdsMlflowError, ModelError
from ids_mlflow.evaluation.comparison import Comparison
from ids_mlflow.evaluation.significance import friedman, holm, paired_test
from ids_mlflow.reporting.comparison_report import Report
from ids_mlflow.settings.files import shipped
from ids_mlflow.settings.study import SUFFIX, read_study
from ids_mlflow.tracking.store import children
from ids_mlflow.workflows import cells
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.study_plan import _tables, plan_of

FEW = {"method__n_estimators": 5}


def study_file(**content):
    saved(own_flows(), "a.csv")
    content = {"data": {"lab": {"data": "a.csv"}}, "candidates": {"boosting": FEW}} | content
    Path("s.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return "s.yaml"


def planned(given=None, **content):
    return plan_of(read_study(study_file(**content)).under(given or {}, ()))


def artifacts_of(run_id):
    return Path(mlflow.artifacts.download_artifacts(run_id=run_id, artifact_path=""))


def runs_of(test_scores, table="t", **more):
    """The candidates are better on validation rows the earlier they come."""
    return pd.DataFrame(
        {"table": table, "candidate": name, "method": "m", "hidden": "", "fold": 0, "seed": seed}
        | {"error": "", "val_accuracy": 1 - at / 10, "test_accuracy": score}
        | more
        for at, (name, scores) in enumerate(test_scores.items())
        for seed, score in enumerate(scores)
    )


def test_pairs_by_seed_ranks_on_validation_and_corrects_for_the_number_of_tests():
    test = {"a": [0.90, 0.80, 0.85], "b": [0.89, 0.791, 0.839], "c": [0.95, 0.78, 0.86]}
    comparison = Comparison(runs_of(test)[::-1], "accuracy")
    b, expected = comparison.scores.iloc[1], stats.ttest_rel(test["b"], test["a"])
    assert b["difference"] + b["difference 95% reach"] == pytest.approx(
        expected.confidence_interval().high
    )
    assert (b["p"], b["p corrected"]) == pytest.approx((expected.pvalue, 2 * expected.pvalue))
    assert Report(comparison, {"t": []}).sections[0].verdict == (
        "a has the best val_accuracy. On test_accuracy, b: lower than a; "
        "c: cannot be told apart from a."
    )
    against_c = Comparison(runs_of(test), "accuracy", "c").scores
    assert against_c["difference"][0] == pytest.approx(np.mean(test["a"]) - np.mean(test["c"]))


def test_folds_widen_the_interval_and_runs_without_noise_prove_nothing():
    differences = np.array([0.01, 0.02, 0.03, 0.015, 0.02])
    assert paired_test(differences, 5).reach == pytest.approx(1.5 * paired_test(differences).reach)
    assert np.isnan([paired_test(np.full(3, 0.1)).p, paired_test(np.ones(1)).p]).all()
    assert np.isnan(paired_test(np.array([0.000404, 0.000405])).p)  # one row ahead, twice


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.floats(0.01, 0.99))
def test_holm_rejects_what_its_steps_reject(p, level):
    steps = np.sort(p) * np.arange(len(p), 0, -1) < level
    assert np.count_nonzero(holm(np.array(p)) < level) == np.cumprod(steps).sum()


def test_friedmans_test():
    agreed = friedman(np.tile([3.0, 1.0, 2.0], (3, 1)))
    assert agreed.mean_ranks.tolist() == [1, 3, 2] and agreed.p == pytest.approx(1 / 36)
    assert np.isnan(friedman(np.tile([3.0, 1.0, 2.0], (2, 1))).p)
    many = np.random.default_rng(0).normal([1.5, 0, 0, 0], 1, (14, 4))
    assert friedman(many).p == pytest.approx(stats.friedmanchisquare(*many.T).pvalue, abs=0.01)
    assert friedman(many).critical_difference == pytest.approx(1.25, abs=0.01)  # Demšar, 2006


def test_a_seed_counts_only_if_none_of_its_hidden_classes_failed():
    runs = pd.concat(
        [
            runs_of({"a": [1, 1]}, hidden="easy", test_recall_held_out=1.0),
            runs_of({"a": [1, 1]}, hidden="hard", test_recall_held_out=0.2),
        ],
        ignore_index=True,
    )
    runs.loc[3, ["error", "test_recall_held_out"]] = "lost", np.nan
    scores = Comparison(runs, "accuracy").scores
    assert (scores["runs"][0], scores["test_recall_held_out mean"][0]) == (1, 0.6)


def test_awkward_names_stay_text_and_compile(tmp_path):
    names = ["[x] R&D_100% #1", r"*\input{x}$^~<a|b>", '=1 "é" 攻击 \u03b1 -- \ufffd']
    scores = {name: [0.9 - at / 10, 0.88 - at / 9] for at, name in enumerate(names)}
    runs = pd.concat([runs_of(scores, table) for table in names], ignore_index=True)
    report = Report(Comparison(runs, "accuracy"), dict.fromkeys(names, names))
    report.write(tmp_path)
    assert report.tables["ranks"]["mean rank"].tolist() == [1, 2, 3]
    assert "The ranks differ" in report.summary() and "<a|b>" not in report.summary()
    assert "'=1" in (tmp_path / "per_class.csv").read_text()
    for name in ("comparison", "ranks"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{comparison}\input{per_class}\end{document}"
    )
    log = run(
        "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper", cwd=tmp_path
    ).stdout
    assert "Output written on paper.pdf" in log
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_grids_the_command_and_the_file_that_repeats_the_study(experiment):
    grid = {"method": "boosting", "vary": {"method__max_depth": [2, 3], "task": ["binary", None]}}
    content = {"candidates": {"trees": grid, "forest": FEW}, "seeds": [7], "reference": "forest"}
    plan = planned({"method__n_estimators": 9}, **content)
    assert [(cell.table, cell.candidate) for cell in plan.cells] == [
        ("lab (task=binary)", "trees (method__max_depth=2)"),
        ("lab (task=binary)", "trees (method__max_depth=3)"),
        ("lab", "trees (method__max_depth=2)"),
        ("lab", "trees (method__max_depth=3)"),
        ("lab", "forest"),
    ]
    said = {(c.settings.seed, c.settings.parameters["method__n_estimators"]) for c in plan.cells}
    assert said == {(7, 9)} and plan.cells[-1].settings.method == "forest"
    Path("again.yaml").write_text(
        read_study("s.yaml").under({"method__n_estimators": 9}, ()).to_yaml()
    )
    assert plan_of(read_study("again.yaml").under({}, ())).key == plan.key


def test_the_way_to_balance_decides_the_rows_if_balancing_comes_first(experiment):
    candidates = {"boosting": FEW, "smote": {"method": "boosting", "balance": "smote"}}
    assert {cell.table for cell in planned(candidates=candidates).cells} == {"lab"}
    plan = planned({"balance_first": True}, candidates=candidates, seeds=1)
    assert [(cell.table, cell.settings.balance) for cell in plan.cells] == [
        ("lab", "oversample"),
        ("lab (balance=smote)", "smote"),
    ]


def test_a_table_trains_on_the_columns_that_its_test_files_have_too(experiment):
    other = own_flows(seed=1).drop(columns="jitter").rename(columns={"label": "class"})
    saved(other.assign(extra=1), "b.csv")
    plan = planned(data={"across": {"data": "a.csv", "test_data": "b.csv"}})
    assert plan.stages["across"].prepared.encoder.names_ == ["bytes", "duration", "proto"]
    assert "jitter" in plan.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"candidate": {}}, "did you mean 'candidates'"),
        ({"candidates": {"x": {"epoch": 1}}}, "candidates: x: .*did you mean 'epochs'"),
        ({"candidates": {"x": {"vary": {"epochs": 1}}}}, "needs a list"),
        ({"candidates": {"boosting": {"vary": {"epochs": [1, 2]}}}}, "has no epochs"),
        ({"candidates": {"x": {"seed": 1}}}, "varies seed itself"),
        ({"data": {"x": {"split": "random"}}}, "names no flows"),
        ({"reference": "boost"}, "did you mean 'boosting'"),
        ({"fixed": {"method__depth": 1}}, "no parameter method__depth"),
        ({"fixed": {"holdout": "each", "label_map": "one.yaml"}}, "needs two attack classes"),
    ],
)
def test_a_bad_study_is_refused_before_any_run(content, message, experiment, store):
    Path("one.yaml").write_text("Web Attack - XSS: DoS")
    with pytest.raises(IdsMlflowError, match=message):
        ids_mlflow.compare(config=study_file(**content))
    assert not store.search_runs([experiment])


@pytest.mark.parametrize("name", ["id-ie-cnn", "six-by-six", "siddiqi-pak", "methods"])
def test_shipped_studies_are_valid(name):
    study = read_study(name).under({}, ())
    assert name in shipped(SUFFIX) and name + ".study" not in shipped()
    assert any(study.reference in candidates for _, candidates in _tables(study).values())


def test_a_study_resumes_and_goes_on_after_a_failure(experiment, store, monkeypatch):
    """With a stand-in for the training."""
    calls, faults = [], {2: ValueError("diverged"), 3: KeyboardInterrupt()}

    def train(run, stages, quiet):
        calls.append(f"{stages.settings.method} {stages.settings.fold}")
        if fault := faults.get(len(calls)):
            raise fault
        score = {"boosting": 0.8, "forest": 0.9}[stages.settings.method] + len(calls) / 1000
        run.metrics(dict.fromkeys(["val_macro_f1", "test_macro_f1"], score))
        return Result(run.id, {"val_accuracy": score})

    monkeypatch.setattr(cells, "train_and_log", train)
    given = {"data": saved(own_flows(), "a.csv"), "methods": "boosting,forest", "folds": 2}
    with pytest.raises(KeyboardInterrupt):
        ids_mlflow.compare(**given)
    faults[4] = faults[2]
    partly = ids_mlflow.compare(**given)
    assert partly.tables["comparison"]["runs"].tolist() == [1, 2]
    assert "1 of 4 runs failed" in store.get_run(partly.run_id).data.tags["mlflow.note.content"]
    whole = ids_mlflow.compare(**given)
    assert calls[3:] == ["forest 0", "boosting 1", "forest 1", "forest 0"]
    parent = store.get_run(partly.run_id).data
    assert whole.run_id == partly.run_id and parent.params["method"] == "forest"
    assert parent.metrics["test_macro_f1"] == whole.metrics["forest/test_macro_f1"]
    assert whole.metrics["forest/test_macro_f1"] == pytest.approx(0.9065)
    faults |= dict.fromkeys(range(12), faults[2])
    with pytest.raises(ModelError, match=r"every run failed.*diverged"):
        ids_mlflow.compare(**given)


@pytest.mark.parametrize("task", ["multiclass", pytest.param("binary", marks=pytest.mark.slow)])
def test_each_attack_class_is_hidden_in_turn(task, experiment):
    data = saved(own_flows(), "a.csv")
    result = ids_mlflow.compare(
        data=data, methods="boosting", seeds=[7], holdout="each", task=task, **FEW
    )
    found = result.tables["holdout"].set_index("hidden")
    for child, (name, own) in zip(children(result.run_id)[::-1], found.iterrows(), strict=True):
        rows = pd.read_csv(artifacts_of(child.info.run_id) / "test/predictions.csv")
        hidden = rows[rows["label"] == name]
        assert len(hidden) == (own_flows()["label"] == name).sum()
        assert own["found"] == (hidden["prediction"] != "Benign").mean()
        assert child.data.params["seed"] == "7" and "model_uri" in child.data.tags
    assert result.metrics["boosting/test_recall_held_out"] == found["found"].mean()
    assert "| false alarms |" in (artifacts_of(result.run_id) / "comparison.md").read_text()


@pytest.mark.slow
def test_learning_from_benign_flows_alone_gets_a_table_of_its_own(experiment):
    given = {"data": saved(own_flows(1500), "a.csv"), "seeds": 1, "false_alarm_rate": 0.05}
    result = ids_mlflow.compare(methods="boosting,novelty", **given, **FEW)
    scores = result.tables["comparison"].set_index("table")
    assert scores["runs"].to_dict() == {"a.csv": 1, "a.csv (task=anomaly)": 1}
    assert scores["test_recall mean"].min() > 0.9


@pytest.mark.slow
def test_workers_share_a_study_that_is_killed_and_resumed(experiment, store):
    saved(own_flows(seed=1), "b.csv")
    config = study_file(
        data={"a": {"data": "a.csv"}, "b": {"data": "b.csv"}},
        candidates={"boosting": FEW, "forest": FEW, "broken": {"image_size": 2}},
        seeds=1,
    )
    finished = "attributes.status = 'FINISHED'"
    with background(*IDS, "compare", "--config", config) as process:
        first = wait_for(lambda: store.search_runs([experiment], finished))[-1]
        process.send_signal(signal.SIGKILL)
    result = ids_mlflow.compare(config=config, workers=2)
    runs = result.tables["runs"]
    assert (
        first.info.run_id == runs["run"][0] and len(store.search_runs([experiment], finished)) == 5
    )
    assert runs["error"].str.contains("too few pixels").tolist() == [False, False, True] * 2
    assert not store.search_runs([experiment], "attributes.status = 'RUNNING'")
    folder = artifacts_of(result.run_id)
    assert {"ranks.png", "comparison.tex", "per_class.tex", "study.yaml"} <= {
        p.name for p in folder.iterdir()
    }
    dos = pd.read_csv(folder / "per_class.csv").query("table == 'a' and `class` == 'DoS'").iloc[0]
    assert dos["f1"] == first.data.metrics["test_f1/DoS"] and dos["support"] > 10
    assert result.metrics["a/boosting/test_accuracy"] == first.data.metrics["test_accuracy"]
