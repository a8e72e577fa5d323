"""A model remembers how it was labelled, and which rows it was trained on."""

import shutil
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import KDD_COLUMNS, KDD_FAMILIES, TREES, own_flows, saved
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from variants import remembering, variant

import ids_mlflow
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.benign import benign_signals
from ids_mlflow.detection.detector import Origin
from ids_mlflow.detection.labelled import predict_labelled
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.evaluation.classifiers import outcome_of
from ids_mlflow.preprocessing.fingerprints import fingerprinter
from ids_mlflow.preprocessing.table import Column
from ids_mlflow.readers import files
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.schema.schema import Schema
from ids_mlflow.schema.stated import Stated
from ids_mlflow.settings import parse
from ids_mlflow.tracking.models import fetch_detector, run_of
from ids_mlflow.tracking.trained_on import TrainedOn
from ids_mlflow.workflows.stages import first_stages

WORDS = st.sampled_from("0 1 2 normal Benign clean no neptune smurf satan DoS scan".split())
CODES = {"Benign": 0, "DoS": 1, "Web Attack - XSS": 2}


def labelling_of(labels, layout="none", task="multiclass", benign=(), renames=None):
    """As training on these labels leaves it, with the classes that they had there."""
    rules = Stated(benign=benign, renames=renames or {}).classes(layout_named(layout), task)
    names, harmless = rules.classes_of(labels)
    of_label = dict(zip(labels, names, strict=True))
    seen = [label for label in labels if of_label[label]]
    schema = Schema(layout, labels=rules.describe(labels))
    origin = Origin("custom", task, "gabor", schema, seen, renames or {})
    classes = [harmless, *sorted(set(names) - {harmless, None})]
    return Labelling(origin, classes), of_label


@settings(max_examples=300)
@given(
    st.lists(WORDS, min_size=2, unique=True),
    st.sampled_from(["none", "kdd"]),
    st.sampled_from(["multiclass", "binary", "fine"]),
    st.lists(WORDS, max_size=2),
    st.dictionaries(WORDS.map(str.casefold), st.none() | WORDS, max_size=2),
    st.lists(WORDS, min_size=1, unique=True),
)
def test_a_label_keeps_its_class_whatever_else_a_file_has(old, dataset, task, benign, renames, new):
    labelling, of_label = labelling_of(old, dataset, task, benign, renames)
    assume(labelling.classes[0])
    for label, name in zip(new, labelling.classes_of(new), strict=True):
        assert (name or "").casefold() == (of_label.get(label, name) or "").casefold()


@pytest.mark.parametrize(
    ("trained_with", "said", "labels", "expected"),
    [
        ({"benign": ["0"]}, {}, "2 1 0 3 Normal", [2, 1, 0, 3, 0]),
        ({"benign": ["1"]}, {}, "0 1", [1, 0]),
        ({"benign": ["0"]}, {"benign": ["1"]}, "0 1 2", [3, 0, 2]),
        ({"benign": ["0"], "renames": {"2": "0"}}, {}, "0 1 2", [0, 1, 0]),
        ({"benign": ["0"], "renames": {"2": "0"}}, {"renames": {"2": "1"}}, "0 1 2", [0, 1, 1]),
        ({"benign": ["0"]}, {"renames": {"1": None}}, "0 1 Unlabeled", [0, -1, -1]),
    ],
)
def test_other_labels_and_the_users_word(trained_with, said, labels, expected):
    labelling, _ = labelling_of(["0", "1", "2"], **trained_with)
    assert replace(labelling, stated=Stated(**said)).numbers(labels.split())[1].tolist() == expected


def test_zero_is_benign_only_as_a_flag():
    labelling, _ = labelling_of(["Benign", "DoS"])
    assert labelling.numbers(["0", "1"])[1].tolist() == [0, 2]
    with pytest.raises(DataError, match="benign=LABEL"):
        labelling.numbers(["0", "1", "2"])


@pytest.fixture(scope="module")
def coded(store, tmp_path_factory):
    """Trained with benign=0 on the codes 0, 1 and 2, and validated on some training rows."""
    folder, frame = tmp_path_factory.mktemp("coded"), own_flows(1000)
    frame["label"] = frame["label"].map(CODES)
    val = pd.concat([frame[:50], own_flows(200, seed=1).replace(CODES)])
    data, val_data = saved(frame, folder / "a.csv"), saved(val, folder / "val.csv")
    test_data = saved(own_flows(200, seed=2).replace(CODES), folder / "test.csv")
    given = {"data": data, "val_data": val_data, "test_data": test_data}
    return ids_mlflow.train(**given, benign="0", **TREES), frame, data


def test_codes_are_read_as_in_training_and_trained_rows_counted(coded, experiment, store, capsys):
    result, frame, _ = coded
    # Other order and spellings, which change neither a row nor its label.
    mixed = pd.concat([own_flows(100, seed=3).replace(CODES), frame[:300]]).iloc[::-1, ::-1]
    mixed = mixed.assign(proto=mixed["proto"].str.upper(), bytes=mixed["bytes"] * 1.0)
    model = mlflow.pyfunc.load_model(result.model_uri)
    right = (model.predict(mixed) == mixed["label"].astype(str)).mean()
    found = ids_mlflow.evaluate(model=result.model_uri, data=saved(mixed, "mixed.csv"))
    assert found.metrics["test_accuracy"] == pytest.approx(right) and "test_fpr" in found.metrics
    assert "trained on 300 of these 400 rows, so the scores are inflated" in capsys.readouterr().err
    assert store.get_run(found.run_id).data.metrics["rows/trained_on"] == 300
    outcome, _, _ = outcome_of(mixed["label"], mixed.drop(columns="label"), model, None)
    assert outcome.y.tolist() == mixed["label"].tolist()


def test_a_run_scores_the_validation_rows_that_it_was_not_trained_on(coded, store):
    metrics = store.get_run(coded[0].run_id).data.metrics
    assert (metrics["rows/val"], metrics["val_untrained/rows"]) == (250, 200)
    fresh = own_flows(200, seed=1).replace(CODES)
    said = fetch_detector(coded[0].model_uri).predict(fresh)["prediction"]
    right = (said == fresh["label"].astype(str)).mean()
    assert metrics["val_untrained/accuracy"] == pytest.approx(right)


def test_families_are_the_models_whatever_the_header_shows(trained, flows, experiment):
    frame = pd.read_csv(flows / "test.csv")
    detector = fetch_detector(
        variant(trained.model_uri, "m", remembering(layout="none", labels={})).name
    )
    source = locate(data=str(flows / "test.csv"))
    found = predict_labelled(detector, source, Labelling.of(detector))
    assert (
        np.array(found.classes)[found.y].tolist()
        == frame["label"].replace({"normal": "Normal"}).tolist()
    )


@pytest.mark.parametrize(
    ("column", "blank"), [("label", ""), ("Attack Type", "No Label"), ("category", "")]
)
def test_calibrate_looks_for_labels_in_the_whole_file(
    column, blank, trained, flows, experiment, monkeypatch
):
    monkeypatch.setattr(files, "BLOCK_BYTES", 19_997)
    frame, detector = pd.read_csv(flows / "test.csv"), fetch_detector(trained.model_uri)
    frame.loc[:399, "label"] = blank

    def signals(rows, name):
        source = locate(data=str(saved(rows.rename(columns={"label": column}), name)))
        return benign_signals(detector, source, Labelling.of(detector))

    late, benign = signals(frame, "late.csv"), (frame["label"] == "normal").sum()
    assert (len(late.logits), late.dropped.total(), late.unlabelled) == (benign, 800 - benign, [])
    never = signals(frame[:400], "never.csv")
    assert (len(never.logits), never.unlabelled) == (400, ["never.csv"])


def test_calibrate_takes_zero_for_benign_by_the_whole_file(trained, flows, experiment, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 19_997)
    frame = pd.read_csv(flows / "test.csv").assign(label=[0] * 798 + [1, 2])
    with pytest.raises(DataError, match="no flow is labelled benign"):
        ids_mlflow.calibrate(model=trained.model_uri, data=saved(frame, "codes.csv"))


def test_a_calibrated_model_inherits_its_training_rows(coded, experiment):
    site = saved(own_flows(seed=4).replace(CODES), "site.csv")
    calibrated = ids_mlflow.calibrate(model=coded[0].run_id, data=site)
    assert calibrated.metrics["rows/benign"] == (own_flows(seed=4)["label"] == "Benign").sum()
    before, after = (TrainedOn.of(run_of(r.model_uri)) for r in (coded[0], calibrated))
    assert len(after.rows) == 1000 and after.rows.tolist() == before.rows.tolist()
    assert after.files == before.files == [files.sha256(coded[2])]


def test_unknown_training_rows_are_said_to_be_so(coded, experiment, store, capsys):
    result, _, data = coded
    record = Path(mlflow.artifacts.download_artifacts(run_id=result.run_id), "data/trained_on.npz")
    shutil.move(record, "aside")
    try:
        found = ids_mlflow.evaluate(model=result.run_id, data=data)
    finally:
        shutil.move("aside", record)
    assert "unknown; 1,000 of these 1,000 rows are in its training files" in capsys.readouterr().err
    assert "rows/trained_on" not in store.get_run(found.run_id).data.metrics

    described = variant(result.model_uri, "foreign") / "MLmodel"
    described.write_text(described.read_text().replace(result.run_id, "0" * 32))
    ids_mlflow.evaluate(model="foreign", data=data)
    assert "trained on is unknown\n" in capsys.readouterr().err


def test_fingerprints_never_change():
    """Runs store them."""
    odd_nan = np.array([0xFFC00001], np.uint32).view(np.float32)[0]

    def of(words, *rows):
        columns = [Column("a", "a"), Column("b", "b", dict(zip(words, range(9), strict=False)))]
        return fingerprinter(columns)(np.array(rows, np.float32)).tolist()

    expected = [16426127528335381881, 16278330892234489146, 17442729406221509717]
    assert of(["tcp", "01"], [1.5, 0], [np.nan, 1], [0, np.nan]) == expected
    assert of(["1.0", "x", "tcp"], [1.5, 2], [odd_nan, 0], [0, odd_nan]) == expected


def test_unscored_flows_are_left_out_and_counted(trained, flows, experiment, store, capsys):
    frame, model = pd.read_csv(flows / "test.csv"), mlflow.pyfunc.load_model(trained.model_uri)
    frame.loc[:99, list(KDD_COLUMNS)] = None
    data, rest = saved(frame, "holes.csv"), frame[100:]
    with Path(data).open("a") as stream:  # a spreadsheet's padding, then a half-written line
        stream.write(("," * 41 + "\n") * 900 + "0,tcp,ht")
    truth = rest["label"].map(KDD_FAMILIES)
    found = ids_mlflow.evaluate(model=trained.model_uri, data=data)
    assert found.metrics["test_accuracy"] == pytest.approx((model.predict(rest) == truth).mean())
    assert "Unscored, and left out: 100 missing values, 1 broken line" in capsys.readouterr().err
    assert store.get_run(found.run_id).data.metrics["rows/unscored"] == 101

    detector = model.get_raw_model()
    signals = benign_signals(detector, locate(data=data), Labelling.of(detector))
    assert (len(signals.logits), signals.unscored.total()) == ((truth == "Normal").sum(), 101)

    outcome, _, unscored = outcome_of(frame["label"], frame.drop(columns="label"), model, None)
    assert (outcome.details["row"][0], len(outcome.y), unscored.total()) == (101, 700, 100)
    outcome, _, unscored = outcome_of(["dos", "normal", "dos"], None, None, ["Unscored", *"ab"])
    assert (len(outcome.y), unscored.total()) == (2, 1)

    for refuses in (ids_mlflow.evaluate, ids_mlflow.calibrate):
        with pytest.raises(DataError, match="100 of 150 flows cannot be scored"):
            refuses(model=trained.model_uri, data=saved(frame[:150], "most.csv"))
    with pytest.raises(DataError, match="100 of 150 flows cannot be scored"):
        outcome_of(frame["label"][:150], frame[:150], model, None)


@pytest.mark.parametrize(
    ("column", "leaks"), [("attack_cat", True), ("Stage", True), ("flow_label", False)]
)
def test_keeping_a_label_column_is_leaky(column, leaks, experiment, store, capsys):
    frame = own_flows()
    frame[column] = frame["label"].str[:3] if leaks else np.arange(len(frame)) % 7
    given = {"data": saved(frame, "a.csv"), "label": "label", "keep": column}
    assert first_stages(parse(given)).kept_labels == [column] * leaks
    assert (f"leaky: keeping {column} gives the label away" in capsys.readouterr().err) == leaks
    if column == "attack_cat":
        assert store.get_run(ids_mlflow.preprocess(**given).run_id).data.tags["ids.leaky"] == "true"
        with pytest.raises(SettingsError, match="leaky"):
            ids_mlflow.train(**given, register="leak")
