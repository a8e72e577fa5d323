"""Labels from outside the table."""

import numpy as np
import pandas as pd
import pytest
from helpers import own_flows, prepared_from, saved

import ids_mlflow
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.readers import files

ROWS = np.arange(300)
START = pd.Timestamp("2023-03-10T09:00:00Z")
TIMES = START + pd.to_timedelta(ROWS, unit="min")
FLOWS = own_flows().drop(columns="label").assign(
    ts=START.timestamp() + 60 * ROWS,
    src_ip=[f"198.51.{100 + row % 2}.7" for row in ROWS],
    dst_ip=np.where(ROWS % 5, "2001:db8::1", "203.0.113.9"),
    dst_port=np.where(ROWS % 3, 443, 22),
)  # fmt: skip
RULES = """
- {label: Scan, address: 198.51.100.0/24, from: 2023-03-10T10:00:00+01:00, to: 2023-03-10T10:00Z}
- {label: Brute force, file: "*SSH*", port: [22, 2200-2299]}
- {label: Benign, destination: "2001:db8::/32"}
"""
SCAN = (ROWS % 2 == 0) & (ROWS <= 60)
EXPECTED = np.select([SCAN, ROWS % 3 == 0, ROWS % 5 > 0], ["Scan", "Brute force", "Benign"], "")


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 4001)
    monkeypatch.chdir(tmp_path)


def with_rules(frame, rules, **given):
    with open("rules.yaml", "w") as stream:  # noqa: PTH123
        stream.write(rules)
    return prepared_from(saved(frame, "ssh.csv"), label_rules="rules.yaml", **given)


def labels_of(prepared):
    return [prepared.table.labels[at] for at in prepared.table.label]


@pytest.mark.parametrize("times", [FLOWS["ts"], FLOWS["ts"] * 1000, TIMES.tz_convert("CET")])
def test_the_first_rule_that_matches_gives_the_label(times):
    prepared = with_rules(FLOWS.assign(ts=times), RULES)
    assert labels_of(prepared) == EXPECTED.tolist()
    assert prepared.report["dropped_rows"] == {"no label": (EXPECTED == "").sum()}
    assert prepared.report["notes"] == [
        "Flows labelled: 31 by rule 1 (Scan), 89 by rule 2 (Brute force), 144 by rule 3 (Benign)"
    ]


def test_a_flows_own_label_stays():
    prepared = with_rules(
        FLOWS.assign(label=np.where(ROWS < 50, "DoS", "Unknown")), "- label: Benign"
    )
    assert labels_of(prepared) == ["DoS"] * 50 + ["Benign"] * 250


@pytest.mark.parametrize(
    ("change", "rules", "message"),
    [
        ({}, RULES + "- {label: Late, port: 22}", r"rule 4 \(Late\) matches no flow"),
        ({}, "- {label: A, adress: 10.0.0.1}", "1: 'adress' is unknown; did you mean 'address'"),
        ({}, "- {label: A, address: 10.0.0}", "rule 1: '10.0.0' does not appear to be"),
        ({}, "- {label: A, to: noon}", "'noon' is not a time"),
        ({}, "- {port: 22}", "needs either"),
        ({}, "label: A", "must be a list"),
        ({}, "- {label: A, from: 2023-03-10T10:00}", "a time zone, and that of `from` has none"),
        ({"ts": TIMES.tz_localize(None)}, RULES, "have no time zone"),
        ({"ts": "03/10/2023 10:00"}, "- {label: A, to: 2023-03-10}", "day-first or month-first"),
        ({"dst_port": None}, "- {label: A, port: 22}", "needs a destination port column"),
        ({"src_ip": None}, "- {label: A, address: 203.0.113.9}", "needs a source address column"),
        ({}, "- {labels: ~absent.csv}", "there is no file"),
        ({}, "- label: {file}", "put braces in quotes"),
    ],
)  # fmt: skip
def test_a_rule_that_cannot_hold_is_refused(change, rules, message):
    with pytest.raises((DataError, SettingsError), match=message):
        with_rules(FLOWS.assign(**change).dropna(axis=1), rules)


def test_labels_from_the_names_of_files_and_folders(tmp_path):
    for seed, name in enumerate(["benign_traffic.csv", "a/mirai/udp.csv", "a/gafgyt/udp.csv.gz"]):
        (tmp_path / "flows" / name).parent.mkdir(parents=True, exist_ok=True)
        saved(own_flows(100, seed).drop(columns="label"), tmp_path / "flows" / name)
    (tmp_path / "r.yaml").write_text('- {label: "{folder} {file}", file: "a/*"}\n- label: "{file}"')
    prepared = prepared_from("flows", label_rules="r.yaml")
    assert prepared.classes == ["benign_traffic", "gafgyt udp", "mirai udp"]


@pytest.mark.parametrize("form", [{}, {"index": False}, {"index": False, "header": False}])
def test_a_second_file_with_a_label_per_row(form, tmp_path):
    frame = own_flows()
    frame[["duration", "bytes", "jitter"]].to_csv("flows.csv", header=False, index=False)
    frame["label"].rename("x").to_csv("labels.csv", **form)
    assert labels_of(prepared_from(".", label_rules="labels.csv")) == frame["label"].tolist()
    frame["label"][1:].to_csv("labels.csv", **form)
    with pytest.raises(DataError, match=r"labels\.csv has 299 labels and flows\.csv 300 rows"):
        prepared_from(".", label_rules="labels.csv")
    frame[:0].to_csv("labels.csv")
    with pytest.raises(DataError, match="has no labels"):
        prepared_from(".", label_rules="labels.csv")


def test_a_second_files_columns_are_read_as_a_tables(tmp_path):
    frame = own_flows()
    attack, _ = frame["label"] != "Benign", saved(frame.drop(columns="label"), "flows.csv")
    named = {"type": "tcp", "label": attack * 1, "attack_cat": frame["label"].where(attack)}
    for columns, expected in (
        ({"is_benign": 1 - attack}, np.where(attack, "Attack", "Benign")),
        (named, frame["label"]),
    ):
        found = prepared_from("flows.csv", label_rules=saved(pd.DataFrame(columns), "y.csv"))
        assert labels_of(found) == [*expected]
    with pytest.raises(SettingsError, match="would label both"):
        prepared_from("flows.csv", test_data=saved(FLOWS, "test.csv"), label_rules="y.csv")
    with pytest.raises(DataError, match="not in the order of 'id'"):
        prepared_from("flows.csv", label_rules=saved(frame[["label"]].assign(id=-ROWS), "y.csv"))


def test_train_evaluate_and_calibrate_take_rules(experiment, store, capsys):
    with_rules(FLOWS, RULES)
    given = {"data": "ssh.csv", "label_rules": "rules.yaml"}
    trained = ids_mlflow.train(**given, method="boosting")
    run = store.get_run(trained.run_id)
    assert run.data.params["dataset"] == "ssh.csv"
    assert run.inputs.dataset_inputs[0].dataset.name == "ssh.csv"
    assert "data/schema.yaml" in [
        file.path for file in store.list_artifacts(trained.run_id, "data")
    ]
    capsys.readouterr()
    found = ids_mlflow.evaluate(model=trained.model_uri, **given)
    assert store.get_run(found.run_id).data.metrics["rows/test"] == 264
    calibrated = ids_mlflow.calibrate(model=trained.model_uri, **given)
    assert calibrated.metrics["rows/benign"] == 144
    assert capsys.readouterr().err.count("31 by rule 1 (Scan)") == 2
