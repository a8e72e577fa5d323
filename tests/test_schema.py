"""What columns and labels mean: inferred from the whole table, known from a layout, or stated."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import own_flows, prepared_from, saved
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ids_mlflow.datasets import demo
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.detection.labelled import predict_labelled
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.detection.streaming import score_files
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.readers import files
from ids_mlflow.schema.layout import layout_named, layouts, recognise
from ids_mlflow.settings import resolve

ROWS = 400
FRAME, RNG = own_flows(ROWS), np.random.default_rng(0)
LABEL, ATTACK = FRAME["label"], FRAME["label"] != "Benign"
FLOWS, FEATURES = FRAME.drop(columns="label"), ["bytes", "duration", "jitter", "proto"]
CLASSES = ["Benign", "DoS", "Web Attack - XSS"]


def some(*values):
    return RNG.choice(values, ROWS)


def noisy(column, share=0.03):
    return column.mask(RNG.random(ROWS) < share, RNG.permutation(column))


SOMETIMES, HOSTS = some(True, False), some(*range(1, 40))
STAMPS = 1_700_000_000_000 + RNG.integers(0, 10**8, ROWS)
CLOCKS = pd.to_datetime(STAMPS, unit="ms")
NO_FEATURES = {
    "src_ip_int": HOSTS,
    "sourceTransportPort": some(1024, 4000),
    "destinationIPv4Address": "x",
    "frame.number": some(5, 70, 900),
    "level_0": some(5, 70, 900),
    "source_file": some("a", "b"),
    "sensor_id": some(1, 2),
    "FLOW_END_MILLISECONDS": some(5, 70),
    "peer": np.where(SOMETIMES, "0", [f"10.0.0.{host}" for host in HOSTS]),
    "rare_peer": np.where(np.arange(ROWS) < 390, "0.0", "fe80::1"),
    "reply": np.where(SOMETIMES, 0, STAMPS),
    "__index_level_0__": some(5, 70, 900),
    "timestamp_norm": RNG.random(ROWS),
    "sport_int": some(1024, 4000),
    "src_ip_anon": HOSTS,
    "c_port": some(1024, 4000),
    "flow_hash": HOSTS,
    "event_time": RNG.random(ROWS),
    "app_category": LABEL,
    "severity": ATTACK * some(1, 2, 3),
    "key": [f"tcp 10.0.0.{host}:443" for host in HOSTS],
    "batch": some("run_2024-03-05", "run_2024-03-06"),
    "origin2": some("monday.pcap", "friday.pcap"),
    "packed": 3232235776 + HOSTS,
    "at": CLOCKS.strftime("%H:%M:%S"),
    "k": RNG.permutation(ROWS),
    "evil": noisy(ATTACK),
    "z": noisy(LABEL.map(dict(zip(CLASSES, [4, 1, 9], strict=True)))),
    "guess": noisy(LABEL),
    "anomaly_score": ATTACK + RNG.normal(0, 0.1, ROWS),
    "is_dos": (LABEL == "DoS").astype(int),
}
REAL_FEATURES = {
    "tcp_flags": np.where(ATTACK, 2, 27),
    "Flgs": np.where(ATTACK, "....S.", ".AP.SF"),
    "ece": ATTACK.astype(int),
    "dns_label_count": some(2, 3, 4),
    "tcp_timestamp_option": some(0, 1),
    "tls_cipher_id": some(4865, 49199),
    "modbus_function_id": some(3, 6, 16),
    "link_speed": 10**9 + RNG.integers(0, 10**6, ROWS),
    "capacity": some(1e9, 1.05e9),
    "rtt": [f"00:00:{second:06.3f}" for second in RNG.random(ROWS) * 59],
    "hosts_seen": HOSTS,
    "temp_sensor": RNG.random(ROWS),
    "agent": some("Chrome/120.0.0.0", "Chrome/121.0.0.0"),
    "peer_service": some("80", "443", "8080", "ssh", "dns"),
    "idle_time": RNG.random(ROWS),
    "src_ip_bytes": some(40, 900),
    "num_src_ports": some(1, 2),
    "ipv6": some(0, 1),
    "local_orig": some("T", "F"),
    "type": some("query", "reply"),
    "http_method": np.where(RNG.random(ROWS) < 0.9, some("0", "0.0"), some("GET", "POST")),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.csv"


def written(path, content):
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def detector_from(data, **given):
    settings = resolve({"method": "boosting", "balance": "none"})
    return fit_detector(prepared_from(data, **given), settings)


def verdicts(detector, path):
    tables = []
    score_files(detector, files.flow_files(path), tables.append, explain=False)
    return pd.concat([table.to_pandas() for table in tables], ignore_index=True)


def test_identifiers_and_copies_of_the_label_are_left_out_and_features_are_not(path):
    prepared = prepared_from(saved(FRAME.assign(**NO_FEATURES, **REAL_FEATURES), path))
    assert {*prepared.report["left_out_columns"]} == {*NO_FEATURES}
    assert {*prepared.encoder.names_} == {*FEATURES, *REAL_FEATURES}
    categories = dict(zip(prepared.encoder.names_, prepared.encoder.categories_, strict=True))
    assert (categories["http_method"], categories["rtt"]) == (["0", "get", "post"], None)


@pytest.mark.parametrize(
    ("cell", "value"),
    [("  8.3 M", 8.3e6), ("2 G", 2e9), ("00:01:04.5", 64.5), ("1 days 00:00:01", 86401)],
)
def test_scaled_numbers_and_durations(cell, value, path):
    table = prepared_from(saved(FRAME.assign(duration=[cell, *range(1, ROWS)]), path)).table
    assert table.values[0, 1] == np.float32(value)


@settings(max_examples=6, phases=[Phase.generate])
@given(st.randoms(), st.integers(1, 4), st.sampled_from([1500, 1 << 20]))
def test_the_order_of_rows_files_and_columns_changes_no_schema(
    tmp_path_factory, random, parts, size
):
    frame = FLOWS.assign(**NO_FEATURES, **REAL_FEATURES).assign(
        label=ATTACK.astype(int), attack_cat=LABEL.where(ATTACK), late=["x"] * 5 + [""] * (ROWS - 5)
    )
    folder = tmp_path_factory.mktemp("shuffled")
    expected = prepared_from(saved(frame, tmp_path_factory.getbasetemp() / "whole.csv")).schema
    # Sorted rows make the most misleading heads.
    frame = frame.sample(frac=1, random_state=random.randrange(99))
    frame = frame.sort_values(random.choice(["label", "late", "http_method", "rare_peer"]))
    for number in range(parts):
        rows = frame[number * ROWS // parts : (number + 1) * ROWS // parts]
        saved(
            rows[random.sample([*frame], frame.shape[1])],
            folder / f"{random.random()}-{number}.csv",
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", 10 * size)
        assert prepared_from(folder).schema.to_yaml() == expected.to_yaml()


def test_a_test_row_cannot_make_a_copy_of_the_label_a_feature(path):
    test = prepared_from(saved(FRAME, path)).test.rows
    evil = ATTACK.mask(FRAME.index.isin(test), ~ATTACK)
    assert prepared_from(saved(FRAME.assign(evil=evil), path)).encoder.names_ == FEATURES


@pytest.mark.parametrize("word", ["Unknown", "Background", "NA", "unlabeled", "No Label", "---"])
def test_some_labels_say_nothing(word, path):
    saved(FRAME.assign(label=LABEL.mask(FRAME.index < 30, word)), path)
    prepared = prepared_from(path)
    assert prepared.classes == CLASSES and [*prepared.report["dropped_rows"].values()] == [30]
    if word == "Background":
        assert prepared_from(path, benign=f"Benign,{word}").report["dropped_rows"] == {}


NAMED, FLAG = LABEL.where(ATTACK), ATTACK.astype(int)
WORDED = ATTACK.map({True: "Malicious", False: "Benign"})
DETAILS = LABEL.where(ATTACK, some("Mail", "Web"))
FIRST = ATTACK & (FRAME.index < 8)
LABELLINGS = {
    "is_benign": ({"is_benign": 1 - FLAG}, {}),
    "normal": ({"normal": ~ATTACK}, {}),
    "is_benign fills blanks": ({"is_benign": 1 - FLAG, "attack_type": NAMED}, {}),
    "1 for benign, beside names": ({"label": 1 - FLAG, "attack_type": LABEL}, {}),
    "1 for benign, as stated": ({"label": 1 - FLAG, "attack_type": NAMED}, {"benign": "1"}),
    "an unrelated type": ({"label": FLAG, "type": some("tcp", "udp")}, {}),
    "a type that is often normal": ({"label": FLAG, "type": some("normal", "urgent")}, {}),
    "an unrelated class": ({"label": FLAG, "class": some("gold", "silver")}, {}),
    "details of benign flows": ({"label": WORDED, "detailedlabel": DETAILS}, {}),
    "codes beside a flag": ({"label": FLAG, "attack_cat": LABEL.str.len()}, {}),
    "details on both sides": ({"label": WORDED, "detailedlabel": DETAILS.mask(FIRST, "Mail")}, {}),
    "None for a missing name": ({"attack_type": LABEL.mask(FIRST, "None"), "label": FLAG}, {}),
    "1 for benign, alone": ({"label": 1 - FLAG}, {"benign": "1"}),
    "one-hot": ({"Benign": 1 - FLAG, "DoS": LABEL == "DoS", "XSS": LABEL > "W"}, {}),
    "a last resort": ({"final_verdict": LABEL}, {}),
    "a pattern": ({"label": LABEL.where(ATTACK, some("ok-1", "ok-2"))}, {"benign": "OK-*"}),
}  # fmt: skip


@pytest.mark.parametrize("name", LABELLINGS)
def test_attacks_are_attacks_however_they_are_labelled(name, path, tmp_path):
    columns, said = LABELLINGS[name]
    prepared = prepared_from(saved(FLOWS.assign(**columns), path), **said)
    assert len(prepared.train.rows) == 288
    assert (prepared.train.y > 0).tolist() == ATTACK[prepared.train.rows].tolist()

    (tmp_path / "schema.yaml").write_text(prepared.schema.to_yaml())
    again = prepared_from(path, schema=tmp_path / "schema.yaml")
    assert (again.schema, again.classes) == (prepared.schema, prepared.classes)
    assert again.train.y.tolist() == prepared.train.y.tolist()

    detector = detector_from(path, **said)
    assert {*prepared.encoder.names_} <= {*FEATURES, "type"}
    others = [FLOWS.assign(type="tcp", **x) for x in ({"is_benign": 1 - FLAG}, {"is_attack": FLAG})]
    for data in (path, *(saved(x, tmp_path / f"{x.columns[-1]}.csv") for x in others)):
        found = predict_labelled(detector, locate(data=str(data)), Labelling.of(detector))
        assert (found.y > 0).tolist() == ATTACK.tolist()


@pytest.mark.parametrize(
    ("columns", "said", "message"),
    [
        ({"label": FLAG, "type": LABEL.where(FRAME.index % 3 > 0, "Benign")}, {}, "may each be"),
        ({"label": LABEL, "is_attack": some(0, 1)}, {}, "'label' and 'is_attack' may each be"),
        ({"label": 1 - FLAG, "attack_type": NAMED}, {}, "give benign=1"),
        ({"label": LABEL}, {"benign": "Benign,Dso"}, "no label is 'Dso'; did you mean 'DoS'"),
        ({"label": LABEL}, {"label_map": {"Web Atack - XSS": "Web"}}, "mean 'Web Attack - XSS'"),
        ({"label": LABEL}, {"schema": {"labels": {"Benigm": "benign"}}}, "did you mean 'Benign'"),
        ({"label": LABEL}, {"schema": {"columns": {"jiter": "ignored"}}}, "did you mean 'jitter'"),
        ({"label": LABEL}, {"schema": {"columns": {"jitter": "ignord"}}}, "did you mean 'ignored'"),
        ({"label": LABEL}, {"schema": {"colums": {}}}, "did you mean 'columns'"),
        ({"label": LABEL}, {"schema": {"layout": "zeke"}}, "did you mean 'zeek'"),
        ({"label": LABEL}, {"schema": {"labels": {"DoS": "ignore"}}}, "did you mean ignored"),
        ({"label": LABEL}, {"keep": "label"}, "is the label"),
        ({"label": NAMED.fillna("Background")}, {}, "which label is benign among Background"),
    ],
)
def test_doubt_stops_the_run(columns, said, message, path, tmp_path):
    said = {k: written(tmp_path / k, v) if isinstance(v, dict) else v for k, v in said.items()}
    with pytest.raises((DataError, SettingsError), match=message):
        prepared_from(saved(FLOWS.assign(**columns), path), **said)


EARLY = FRAME.index < 60
LATER = {
    "a new label on both sides": (DETAILS, DETAILS.replace("Web", "Backup").mask(FIRST, "Backup")),
    "a benign label on attacks": (DETAILS, DETAILS.mask(FIRST, "Web")),
    "an attack's label on benign flows": (DETAILS, DETAILS.mask(EARLY & ~ATTACK, "DoS")),
}


@pytest.mark.parametrize("name", LATER)
def test_a_flag_gives_the_side_in_every_file_as_in_evaluate(name, path, tmp_path):
    for role, labels in zip(("train", "test"), LATER[name], strict=True):
        flows = FLOWS.assign(label=WORDED, detailedlabel=labels, jitter=RNG.random(ROWS))
        saved(flows, tmp_path / f"{role}.csv")
    data, later = tmp_path / "train.csv", tmp_path / "test.csv"
    prepared = prepared_from(data, test_data=later)
    for part in (prepared.train, prepared.test):
        assert (part.y > 0).tolist() == ATTACK[part.rows % ROWS].tolist()
    detector = detector_from(data)
    found = predict_labelled(detector, locate(data=str(later)), Labelling.of(detector))
    assert (found.y > 0).tolist() == ATTACK.tolist()


def test_a_noisy_flag_does_not_overrule_a_whole_label(path):
    prepared = prepared_from(saved(FRAME.assign(is_attack=FLAG.mask(FRAME.index < 4, 1)), path))
    assert (prepared.classes, prepared.encoder.names_) == (CLASSES, FEATURES)
    assert prepared.report["notes"] == ["label and is_attack disagree on 3 rows"]


def test_what_0_means_belongs_to_one_column(tmp_path):
    saved(FLOWS.assign(label=FLAG)[:200], tmp_path / "a.csv")
    saved(FLOWS.assign(is_benign=1 - FLAG)[200:], tmp_path / "b.csv")
    train = prepared_from(tmp_path, benign="0").train
    assert (train.y > 0).tolist() == ATTACK[train.rows].tolist()


def test_a_flag_does_not_fill_a_label_that_says_that_there_is_none(path, tmp_path):
    labels = LABEL.mask(FRAME.index < 40, np.resize(["pending", "Background", "None"], ROWS))
    saved(FRAME.assign(label=labels, is_attack=FLAG.mask(FRAME.index < 40, 0)), path)
    schema = written(tmp_path / "s.yaml", {"labels": {"pending": "Unlabelled"}})
    assert sum(prepared_from(path, schema=schema).report["dropped_rows"].values()) == 40


def test_a_model_finds_its_labels_under_any_name_and_misses_no_column_in_json(path, tmp_path):
    detector = detector_from(saved(FRAME, path))
    source = locate(data=str(saved(FLOWS.assign(GT=LABEL), tmp_path / "b.csv")))
    assert (predict_labelled(detector, source, Labelling.of(detector)).y > 0).sum() == ATTACK.sum()
    FLOWS.rename(columns={"bytes": "octets"}).to_json(path, orient="records", lines=True)
    with pytest.raises(DataError, match="lacks the columns bytes"):
        verdicts(detector, path)


def test_the_terminal_says_how_the_labels_were_read(path, tmp_path, capsys):
    labels = LABEL.mask(FRAME.index < 20, np.resize(["Backdoor", "Backdoors", "Normal DNS"], ROWS))
    saved(FRAME.assign(label=labels), path)
    (tmp_path / "notes.md").write_text("About the flows")
    prepared_from(tmp_path)
    said = capsys.readouterr().err
    assert f"{tmp_path.name}, random split" in said and "Skipped files: notes.md" in said
    assert "Label column: label; benign: Benign\n" in said and "Backdoor and Backdoors" in said
    assert "Taken for attacks, unless benign= names them: Normal DNS\n" in said


def test_a_partial_schema_states_anything_and_the_model_carries_it(path, tmp_path):
    frame = FRAME.assign(jitter=FRAME["jitter"].abs().round(3) + 1.001, code=some(1, 2, 3))
    frame.assign(label=LABEL.mask(FRAME.index < 9, "test 1")).to_csv(
        path, sep="^", decimal=",", float_format="%.3f", header=False, index=False
    )
    schema = {
        "separator": "^",
        "decimal": ",",
        "names": ["duration", "bytes", "jitter", "proto", "what", "code"],
        "columns": {"what": "label", "code": "text", "duration": "ignored"},
        "labels": {"Web*": "Web", "test*": "unlabelled"},
    }
    detector = detector_from(path, schema=written(tmp_path / "schema.yaml", schema))
    assert detector.classes == ["Benign", "DoS", "Web"]
    assert detector.encoder.features_[:5] == ["bytes", "code=1", "code=2", "code=3", "jitter"]
    said = verdicts(detector, path)["prediction"]
    assert (said == LABEL.str.split().str[0]).mean() > 0.97
    unlabelled = pd.read_csv(path, sep="^", dtype=str, header=None).drop(columns=4)
    unlabelled.to_csv(tmp_path / "b.csv", sep="^", header=False, index=False)
    assert verdicts(detector, tmp_path / "b.csv")["prediction"].tolist() == said.tolist()
    rows = (
        pd.read_csv(path, sep="^", decimal=",", header=None)
        .drop(columns=4)
        .set_axis(range(5), axis=1)
    )
    assert detector.predict(rows)["prediction"].tolist() == said.tolist()
    assert Labelling.of(detector).classes_of(["Web Attack - SQL", "test 2"]) == ["Web", None]


def test_a_logged_schema_serves_any_task_and_can_be_edited(path, tmp_path):
    schema = prepared_from(saved(demo.generate(600), path)).schema
    assert (schema.layout, schema.labels["neptune"]) == ("kdd", "DoS")
    edited = replace(schema, labels=schema.labels | {"smurf": "benign", "satan": "ignored"})
    (tmp_path / "s.yaml").write_text(edited.to_yaml())
    fine = prepared_from(path, schema=tmp_path / "s.yaml", task="fine")
    assert "neptune" in fine.classes and not {"smurf", "satan", "DoS"} & {*fine.classes}
    assert fine.report["benign_labels"] == ["normal", "smurf"]


def test_a_model_demands_no_constant_column(path, tmp_path):
    constant = FRAME.assign(version=2, site="lab")
    detector = detector_from(saved(constant, path), test_data=saved(FRAME, tmp_path / "t.csv"))
    pd.testing.assert_frame_equal(detector.predict(FLOWS), detector.predict(constant))
    with pytest.raises(DataError, match="lacks the columns jitter,"):
        detector.predict(FLOWS.drop(columns="jitter"))


def test_zeek_as_tsv_as_json_and_as_single_records(tmp_path):
    frame = pd.DataFrame(
        {
            "ts": STAMPS / 1000,
            "service": np.where(np.arange(ROWS) < 300, None, "dns"),
            "duration": FRAME["duration"].where(SOMETIMES),
            "conn_state": some("S0", "SF"),
            "local_orig": ATTACK ^ (RNG.random(ROWS) < 0.1),
            "orig_pkts": some(1, 2, 3),
            "resp_pkts": RNG.integers(0, 99, ROWS),
            "label": LABEL,
        }
    )
    records = [row.dropna().to_dict() for _, row in frame.iterrows()]
    (tmp_path / "json.log").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    cells = frame.assign(local_orig=np.where(frame["local_orig"], "T", "F"))
    (tmp_path / "tsv.log").write_text(
        "#separator \\x09\n#fields\t" + cells.to_csv(sep="\t", index=False, na_rep="-")
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", 9973)  # so that `service` comes late
        detectors = [detector_from(tmp_path / name) for name in ("tsv.log", "json.log")]
        said = [verdicts(d, tmp_path / n) for d in detectors for n in ("tsv.log", "json.log")]
    assert all(each["attack_score"].equals(said[0]["attack_score"]) for each in said)
    assert said[0]["note"].isna().all() and "service=dns" in detectors[1].encoder.features_
    alone = pd.concat([detectors[0].predict(pd.DataFrame([record])) for record in records[:5]])
    np.testing.assert_allclose(alone["attack_score"], said[0]["attack_score"][:5], atol=1e-6)


@pytest.mark.parametrize("name", layouts())
def test_each_layout_is_recognised_by_its_own_columns(name):
    layout = layout_named(name)
    assert layout.checked in ("real file", "real header", "description") and layout.source
    names = [column.name for column in layout.columns.values()]
    found = recognise([*names, *layout.signature]).name
    # One that only adds labels to another has the same columns.
    assert found == name or layout_named(found).columns.keys() == layout.columns.keys()
    assert recognise([*FRAME]).name == "none"


def cic_flows(names, labels, seed):
    columns = dict(zip(layout_named("cicflowmeter").features, np.eye(78), strict=True))
    frame = pd.DataFrame(np.random.default_rng(seed).random((200, 78)), columns=[*columns])
    frame["Flow Duration"] += np.resize(np.arange(len(labels)), 200)
    return frame.rename(columns=names).assign(Label=np.resize(labels, 200))


def test_a_model_of_2017_is_tested_on_2018_without_a_map(tmp_path):
    labels = ["BENIGN", "DoS Hulk", "SSH-Patator", "Web Attack - XSS"]
    old = cic_flows({"Tot Fwd Pkts": "Total Fwd Packets"}, labels, 0)
    new = cic_flows({}, ["Benign", "DoS attacks-Hulk", "SSH-Bruteforce", "Brute Force -XSS"], 1)
    old, new = saved(old, tmp_path / "old.csv"), saved(new, tmp_path / "new.csv")
    prepared, detector = prepared_from(old, test_data=new), detector_from(old)
    assert prepared.classes == ["BENIGN", "DoS Hulk", "SSH-Patator", "Web Attack"]
    assert {*prepared.seen_labels} == {*prepared.table.labels}
    found = predict_labelled(detector, locate(data=str(new)), Labelling.of(detector))
    assert (found.y == found.verdicts.predicted).mean() > 0.95 and not found.unseen.any()
