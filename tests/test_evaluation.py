import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from ids_mlflow._utils.plaintext import for_markdown, safe_names, without_passwords
from ids_mlflow._utils.tables import named
from ids_mlflow.evaluation.metrics import all_metrics, scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.table import Column, Flows
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.reporting.errors_table import as_stored, as_written, write_errors
from ids_mlflow.reporting.predictions import write_predictions
from ids_mlflow.reporting.score_figures import draw_outcome
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.schema.schema import Schema
from ids_mlflow.settings.entry_points import ENTRY_POINTS


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_metrics_equal_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    y, said = np.hstack([[[0, 1], [0, 1]], rng.integers(0, count, (2, 40))])
    score, weights = rng.random(42), rng.integers(1, 9, 42)
    found = all_metrics(Outcome(list("abcdef"), y, said, score, counts=weights), "")
    for prefix, extra in (("", {}), ("by_flow/", {"sample_weight": weights})):
        expected = {
            "accuracy": reference.accuracy_score(y, said, **extra),
            "binary_accuracy": reference.accuracy_score(y > 0, said > 0, **extra),
            "macro_f1": reference.f1_score(y, said, average="macro", **extra),
            "precision": reference.precision_score(y > 0, said > 0, **extra),
            "f1": reference.f1_score(y > 0, said > 0, **extra),
            "fnr": 1 - reference.recall_score(y > 0, said > 0, **extra),
            "fpr": 1 - reference.recall_score(y == 0, said == 0, **extra),
            "kappa": reference.cohen_kappa_score(y, said, **extra),
            "roc_auc": reference.roc_auc_score(y > 0, score, **extra),
        }
        assert {name: found[prefix + name] for name in expected} == pytest.approx(expected)
    assert found["recall/b"] == pytest.approx((said[y == 1] == 1).mean())


@given(st.integers(0, 10**6))
def test_the_calibration_error_is_that_of_scikit_learns_curve(seed):
    rng = np.random.default_rng(seed)
    shares, y = rng.dirichlet([0.5] * 3, 200), rng.integers(0, 4, 200)
    top, right = shares.max(axis=1), shares.argmax(axis=1) == y
    accuracy, confidence = calibration_curve(right, top, n_bins=15)
    rows = np.histogram(top, 15, (0, 1))[0]
    found = all_metrics(Outcome(list("abcd"), y, y, probabilities=shares), "")
    expected = np.average(abs(accuracy - confidence), weights=rows[rows > 0])
    assert found["calibration_error"] == pytest.approx(expected)


def test_rows_without_an_attack_are_scored_and_drawn(tmp_path):
    said = np.array([0, 0, 0, 1])
    outcome = Outcome(["Benign", "Attack"], 0 * said, said, said * 1.0, np.eye(2)[said])
    draw_outcome(tmp_path, outcome)
    assert all_metrics(outcome, "")["fpr"] == 0.25 and (tmp_path / "reliability.png").exists()
    assert (tmp_path / "per_class.csv").read_text().splitlines() == [
        "class,precision,recall,f1,flagged,support",
        "Benign,1.0,0.75,0.8571,0.25,4",
        "Attack,0.0,,0.0,,0",
    ]


@pytest.mark.parametrize(
    ("given", "seeds"),
    [
        (3, (0, 1, 2)),
        ("2", (0, 1)),
        ([7], (7,)),
        ("7,", (7,)),
        ("4,9", (4, 9)),
        (range(5, 6), (5,)),
    ],
)
def test_seeds_are_a_count_or_a_list(given, seeds):
    assert ENTRY_POINTS["compare"].own["seeds"].parse("seeds", given) == seeds


def test_cost_has_a_row_per_true_class_and_undefined_scores_are_absent():
    classes = ["Normal", "DoS", "R2L"]
    found = scores(
        Outcome(
            classes,
            np.array([2, 2]),
            np.array([0, 0]),
            np.zeros(2),
            costs=layout_named("kdd").cost_matrix(classes),
        )
    )
    assert found["cost"] == 4
    assert not found.keys() & {"fpr", "precision", "roc_auc"}


def test_errors_have_the_flows_own_cells_from_whichever_file(tmp_path):
    (tmp_path / "a.csv").write_text("ip,bytes,row\n10.0.0.1,1,x\n=cmd,1234567891,y\n10.0.0.3,3,z\n")
    (tmp_path / "b.jsonl").write_text('{"bytes": 5, "ip": "::1"}\n{"bytes": 6, "ip": "::2"}\n')
    files = [FlowFile(tmp_path / name) for name in ("a.csv", "b.jsonl")]
    details = {"file": named(np.array([1, 0, 0, 0]), ["a", "b"]), "row": np.array([2, 3, 1, 2])}
    y, said = np.array([0, 1, 1, 1]), np.array([1, 0, 1, 0])
    outcome = Outcome(["ok", "bad"], y, said, details=details)
    write_errors(tmp_path / "errors.csv", outcome, as_written(files, lambda _: Schema(), outcome))
    assert [*csv.reader((tmp_path / "errors.csv").read_text().splitlines())] == [
        ["row", "truth", "prediction", "ip", "bytes", "row (own)", "file"],
        ["2", "ok", "bad", "::2", "6", "", "b"],
        ["3", "bad", "ok", "10.0.0.3", "3", "z", "a"],
        ["2", "bad", "ok", "'=cmd", "1234567891", "y", "a"],
    ]
    columns = [Column("proto", "Proto", {"tcp": 0, "udp": 1}), Column("size", "Size")]
    stored = as_stored(Flows(np.float32([[1, 0.1], [0, 7]]), columns))
    assert stored.astype("str").to_numpy().tolist() == [["udp", "0.1"], ["tcp", "7.0"]]


def test_labels_stay_text(tmp_path):
    classes = ["=1+1", "$\\frac{$", "../../x", "@a|b<i>", "_c", "攻击"]
    y = np.arange(6)
    outcome = Outcome(classes, y, y, y / 5, np.eye(6))
    draw_outcome(tmp_path, outcome)
    write_predictions(tmp_path / "predictions", outcome)
    for name in ("predictions.csv", "confusion_counts.csv"):
        cells = {
            cell for row in csv.reader((tmp_path / name).read_text().splitlines()) for cell in row
        }
        assert {"'=1+1", "'@a|b<i>", "$\\frac{$"} <= cells and not {"=1+1", "@a|b<i>"} & cells
    assert for_markdown("a|b <i> [x](y)") == r"a\|b \<i\> \[x\](y)"


@given(st.lists(st.text(max_size=8), max_size=6))
def test_any_labels_make_distinct_valid_metric_names(labels):
    from mlflow.utils.validation import _validate_metric_name

    names = safe_names(labels + labels)
    assert len({name.casefold() for name in names}) == 2 * len(labels)
    for name in names:
        _validate_metric_name(f"test_recall/{name}")
        assert not set(name) & set("./\\")


@pytest.mark.parametrize(
    "url",
    ["postgresql://u:s3cret@h/db", "http://u:p@s3cret@h:1", "postgresql://h/db?password=s3cret"],
)
def test_passwords_are_hidden(url):
    assert "s3cret" not in without_passwords(f"cannot open {url} now")
