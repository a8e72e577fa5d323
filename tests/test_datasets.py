"""The named data sets, from small files in their publishers' layouts."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import KDD_COLUMNS, prepared_from, saved

from ids_mlflow.datasets import demo
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.errors import DataError
from ids_mlflow.schema.columns import FOLDER, column_key, shipped_yaml
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.settings import PARAMETERS

SYNONYMS = shipped_yaml(FOLDER / "synonyms.yaml")
SPELLINGS = [[name, *SYNONYMS.get(name, ())] for name in layout_named("cicflowmeter").features]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_MLFLOW_DATA", str(tmp_path))
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))

    def folder(name):
        (tmp_path / name).mkdir(parents=True)
        return tmp_path / name

    return folder


def cic_flows(version, labels, rows=120, seed=0):
    rng = np.random.default_rng(seed)
    names = [spellings[min(version, len(spellings) - 1)] for spellings in SPELLINGS]
    frame = pd.DataFrame(rng.integers(0, 9999, (rows, len(names))), columns=names)
    return frame.assign(Label=np.resize(labels, rows))


def test_nsl_kdd_as_text_and_as_arff(home):
    folder, frame = home("nsl-kdd"), demo.generate(400)
    frame.assign(difficulty=20).to_csv(folder / "KDDTrain+.txt.gz", header=False, index=False)
    head = "".join(f"@attribute '{name}' real \n" for name in (*KDD_COLUMNS, "class"))
    test = (
        frame[:50]
        .assign(label=np.resize(["normal", "anomaly"], 50))
        .to_csv(header=False, index=False)
    )
    (folder / "KDDTest+.arff").write_text(f"% note\n@relation 'KDDTest'\n{head}@data\n{test}")
    prepared = prepared_from(None, dataset="nsl-kdd", task="binary")
    assert prepared.encoder.names_ == list(KDD_COLUMNS)
    assert prepared.report["class_counts"]["test"] == {"Normal": 25, "Attack": 25}


@pytest.mark.parametrize(
    ("name", "file"), [("kdd99", "kddcup.data_10_percent.gz"), ("kdd99-full", "kddcup.data.gz")]
)
def test_kdd99_has_families_and_scores_its_test_file_whole(name, file, home):
    folder, frame = home("kdd99"), demo.generate(600)
    frame["label"] += "."
    frame.to_csv(folder / file, header=False, index=False)
    pd.concat([frame[:20]] * 3).to_csv(folder / "corrected.gz", header=False, index=False)
    prepared = prepared_from(None, dataset=name)
    assert prepared.classes == ["Normal", "DoS", "Probe", "R2L", "U2R"]
    assert len(prepared.test.rows) == 60


@pytest.mark.parametrize("with_identifiers", [False, True])
def test_cic_2017_in_both_layouts(with_identifiers, home):
    labels = ["BENIGN", "Web Attack ? XSS", "Web Attack ? Brute Force", "Heartbleed", "DDoS"]
    frame = cic_flows(1, labels, 200).drop(columns="Protocol")
    frame.insert(55, "Fwd Header Length", frame["Fwd Header Length"], allow_duplicates=True)
    name = "MachineLearningCSV.zip"
    if with_identifiers:
        name = "GeneratedLabelledFlows.zip"
        frame = frame.assign(
            **{
                "Flow ID": "a-b",
                "Source IP": "10.0.0.1",
                "Source Port": 5,
                "Timestamp": "6/7/2017 9:01",
            }
        )
    text = frame.add_prefix(" ").to_csv(index=False) + ("," * (frame.shape[1] - 1) + "\n") * 30
    with zipfile.ZipFile(home("cic-ids-2017") / name, "w") as archive:
        archive.writestr("CSV/Thursday.pcap_ISCX.csv", text.encode().replace(b"?", b"\x96"))
    prepared = prepared_from(None, dataset="cic-ids-2017")
    assert prepared.classes == ["BENIGN", "DDoS", "Web Attack"]
    assert len(prepared.columns) == 77
    assert prepared.report["dropped_rows"] == {
        "blank line": 30,
        "label Heartbleed is not a class of this task": 40,
    }


def test_2018_days_of_80_and_84_columns_together(home):
    folder, ending = home("cse-cic-ids2018"), "_TrafficForML_CICFlowMeter.csv"
    narrow = cic_flows(0, ["Benign", "Bot"]).assign(Timestamp="02/03/2018 01:00:00")
    wide = cic_flows(0, ["Benign", "DoS"], seed=1).assign(Timestamp="02/03/2018 09:00:00")
    saved(narrow, folder / f"Friday-02-03-2018{ending}")
    saved(
        wide.assign(**{"Flow ID": "x", "Src IP": "10.0.0.1", "Src Port": 9, "Dst IP": "10.0.0.2"}),
        folder / f"Thuesday-20-02-2018{ending}",
    )
    prepared = prepared_from(None, dataset="cse-cic-ids2018")
    assert len(prepared.columns) == 78 and len(prepared.table) == 240
    assert set(prepared.report["left_out_columns"]) == {
        "Timestamp",
        "Flow ID",
        "Src IP",
        "Src Port",
        "Dst IP",
    }

    saved(cic_flows(0, ["Benign", "Bot"], seed=2), folder / f"Wednesday-14-02-2018{ending}")
    files = prepared_from(None, dataset="cse-cic-ids2018", split="file").report["files"]
    assert [names[0][:3] for names in files.values()] == ["Wed", "Thu", "Fri"]


def test_cicflowmeter_versions_share_their_keys():
    keys = [[column_key(name) for name in cic_flows(version, ["x"])] for version in range(3)]
    assert keys[0] == keys[1] == keys[2] and len(set(keys[0])) == 79


def iscx_flows(seed):
    rng, rows = np.random.default_rng(seed), 40
    totals = (
        "totalSourceBytes",
        "totalDestinationBytes",
        "totalDestinationPackets",
        "totalSourcePackets",
    )
    return pd.DataFrame({name: rng.integers(0, 9999, rows) for name in totals}).assign(
        appName="SSH",
        sourcePayloadAsUTF="GET <a>, &\nmore",
        direction="L2R",
        sourceTCPFlagsDescription="F,S,A",
        source="192.168.1.1",
        protocolName="tcp_ip",
        sourcePort=4000,
        destinationPort=22,
        startDateTime="2010-06-15T02:58:25",
        Tag=np.resize(["Normal", "Attack"], rows),
    )


@pytest.mark.parametrize("form", ["xml", "csv"])
def test_iscx_has_five_classes_by_day(form, home):
    folder = home("iscx-2012")
    for seed, day in enumerate(["SunJun13", "MonJun14", "TueJun15-1", "ThuJun17-2"]):
        frame, path = iscx_flows(seed), folder / f"Testbed{day}Flows.{form}"
        if form == "xml":
            frame = frame.assign(sensorInterfaceId=1) if "Tue" in day else frame
            frame.to_xml(
                path, index=False, root_name="dataroot", row_name=path.stem, parser="etree"
            )
        else:
            saved(frame.rename(columns={"Tag": "Label"}).assign(generated="3/11/2014 18:21"), path)
    prepared = prepared_from(None, dataset="iscx-2012")
    assert prepared.classes == ["Normal", "Brute-force SSH", "DDoS", "HTTP DoS", "Infiltration"]
    assert len(prepared.table) == 160 and len(prepared.columns) == 9


def test_xml_entities_are_not_expanded(tmp_path):
    (tmp_path / "a.xml").write_text(
        '<!DOCTYPE r [<!ENTITY e "Normal">]><r><f><x>1</x><Tag>&e;</Tag></f></r>'
    )
    with pytest.raises(DataError, match="entities are not expanded"):
        prepared_from(tmp_path / "a.xml")


def test_zeek_log_with_iot23_labels(tmp_path):
    lines = [
        "#separator \\x09",
        "#fields\tts\tuid\tid.resp_p\tduration\ttunnel_parents   label   detailed-label",
    ]
    lines.append("#types\ttime\tstring\tport\tinterval\tset[string]   string   string")
    for at in range(90):
        label = ("Benign   -", "Malicious   DDoS", "Malicious   C&C")[at % 3]
        lines.append(
            f"{1545403816 + at}.5\tC{at}x\t{at * 37}\t{at / 7 if at % 2 else '-'}\t-   {label}"
        )
    (tmp_path / "conn.log.labeled").write_text("\n".join([*lines, "#close\t2019"]))
    prepared = prepared_from(tmp_path / "conn.log.labeled")
    assert prepared.classes == ["Benign", "C&C", "DDoS"] and len(prepared.table) == 90
    assert prepared.encoder.features_ == ["duration", "duration missing", "id.resp_p"]


def test_each_named_data_set_can_be_chosen():
    assert PARAMETERS["dataset"].choices == tuple(DATASETS)


def test_demo_is_seeded_and_its_test_part_has_a_new_attack():
    pd.testing.assert_frame_equal(demo.generate(50), demo.generate(50))
    prepared = prepared_from(None)
    assert set(prepared.table.labels) - set(prepared.seen_labels) == {"mscan"}


@pytest.mark.parametrize(("year", "latest"), [(2018, 1), (2025, 11)])
def test_only_the_published_captures_have_the_office_clock(year, latest, tmp_path):
    hours = np.resize([9, 10, 11, 1], 120)
    frame = cic_flows(0, ["Benign", "Bot", "DoS"])
    path = saved(
        frame.assign(Timestamp=[f"16/02/{year} {h:02}:00:00" for h in hours]), tmp_path / "a.csv"
    )
    assert set(hours[prepared_from(path, split="time").test.rows]) == {latest}
