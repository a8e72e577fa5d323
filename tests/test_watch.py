"""From flows to alerts."""

import gzip
import json
import shutil
import struct
import subprocess
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
import traffic
from helpers import IDS, background, environment, mlflow_server, own_flows, saved, wait_for
from hypothesis import given
from hypothesis import strategies as st
from test_captures import needs_nfstream, pcap

import ids_mlflow
from ids_mlflow._utils.journal import Journal, open_journal
from ids_mlflow.detection import episodes
from ids_mlflow.detection.alerts import AllowList, flow_fields
from ids_mlflow.detection.episodes import Episodes, Flagged
from ids_mlflow.detection.watcher import Model, Watcher
from ids_mlflow.errors import DataError, SettingsError, StoreError
from ids_mlflow.schema.clock import SECOND
from ids_mlflow.schema.ends import Ends
from ids_mlflow.schema.reading import frame_chunk
from ids_mlflow.schema.schema import Schema
from ids_mlflow.tracking import champion
from ids_mlflow.workflows import watch as watching

SCANNER = "198.51.100.7"
DAY = traffic.in_order(
    traffic.office(1500, 9000, seed=1), traffic.scan(400, 9300), traffic.flood(900, 9800)
).drop(columns="label")


@pytest.fixture(scope="module")
def model(store, tmp_path_factory):
    folder, flows = tmp_path_factory.mktemp("zeek"), traffic.labelled()
    parts = {"data": flows[:3300], "test_data": flows[3300:]}
    paths = {name: traffic.conn_log(part, folder / name) for name, part in parts.items()}
    return ids_mlflow.train(**paths, context="60,900", method="boosting", method__n_estimators=20)


def alerts(path="alerts.jsonl", **wanted):
    with open(path) as stream:  # noqa: PTH123
        found = [json.loads(line) for line in stream if line.endswith("\n")]
    return [a for a in found if all((a | a["ids"]).get(k) == v for k, v in wanted.items())]


def flows_told(found):
    """By class, counting each episode's last alert."""
    last = {alert["ids"]["episode"]: alert["ids"] for alert in found}
    return sum((Counter({e["class"]: e["flows"]}) for e in last.values()), Counter())


def flagged(detector, flows):
    return Counter(detector.predict(flows).query("prediction != 'Benign'")["prediction"])


def append(path, flows):
    with path.open("a") as stream:
        stream.write(traffic.lines(flows))


def test_training_predict_requests_and_watch_agree(model, experiment, store, tmp_path, monkeypatch):
    flows = traffic.labelled()[3300:].reset_index(drop=True)
    served = model.detector.predict(flows)
    tested = pd.read_csv(store.download_artifacts(model.run_id, "test/predictions.csv", "."))
    np.testing.assert_allclose(served["attack_score"], tested["attack_score"], atol=1e-4)
    (logs := tmp_path / "logs").mkdir()
    for start in (0, 500):  # rotated
        traffic.conn_log(flows[start : start + 500 + 9 * start], logs / f"conn.{start}.log")
    ids_mlflow.predict(model=model.model_uri, data=logs)
    scored = pd.read_csv("predictions.csv")
    np.testing.assert_allclose(served["attack_score"], scored["attack_score"], atol=1e-6)
    again = ids_mlflow.evaluate(model=model.model_uri, data=logs)
    assert again.metrics["test_macro_f1"] == pytest.approx(model.metrics["test_macro_f1"])

    seen, read = [], type(model.detector).read
    monkeypatch.setattr(type(model.detector), "read", lambda *a: seen.append(read(*a)) or seen[-1])
    log = traffic.conn_log(flows[:0], tmp_path / "conn.log")
    for part in (flows[:1], flows[1:700], flows[700:]):  # each after a restart
        append(log, part)
        ids_mlflow.watch(model=model.model_uri, data=log, follow=False)
    watched, whole = (
        np.vstack([f.values for f in seen]),
        frame_chunk(flows, model.detector.origin.schema),
    )
    numeric = [column.vocabulary is None for column in seen[0].columns]
    np.testing.assert_array_equal(
        watched[:, numeric], read(model.detector, whole).values[:, numeric]
    )


def test_a_scan_and_a_flood_give_few_alerts_and_a_run(model, experiment, store, tmp_path):
    log = traffic.conn_log(DAY, tmp_path / "conn.log")
    with log.open("a") as stream:
        stream.write("1700010500\tbroken\n1700010501\thalf")
    result = ids_mlflow.watch(model=model.model_uri, data=log, follow=False)
    assert flows_told(alerts()) == flagged(model.detector, DAY)
    (scan,) = alerts(src_ip=SCANNER, **{"class": "Scan"})
    (flood,) = alerts(dest_ip="10.0.0.9", grouped_by="target", **{"class": "Flood"})
    assert scan["ids"]["flows"] > 390 and flood["ids"]["flows"] > 890
    assert (scan["event_type"], scan["dest_ip"], scan["proto"]) == ("alert", "10.0.0.5", "TCP")
    assert scan["ids"]["last"] == "2023-11-15T00:48:27.980000+0000"
    assert {*scan["ids"]["columns"]} <= {*model.detector.encoder.names_} and scan["ids"]["columns"]
    logged = store.get_run(result.run_id).data
    assert sum(point.value for point in store.get_metric_history(result.run_id, "flows")) == 2801
    assert logged.metrics["unscored_share"] == 1 / 2801
    assert logged.metrics["drift/dst_flow_count_60s"] > 0.5 and "ids.warning" not in logged.tags
    assert logged.tags["ids.model"] == model.model_uri
    before = alerts()
    assert not ids_mlflow.watch(model=model.model_uri, data=log, follow=False).metrics[
        "rows/scored"
    ]
    assert alerts() == before


@pytest.mark.parametrize("event", ["a broken line", "a hole", "dated names"])
def test_a_scan_stays_one_episode_with_all_its_flows(event, model, experiment, tmp_path):
    scan = traffic.scan(600, 9000)
    log = traffic.conn_log(scan[:200], tmp_path / "conn.log")
    watch = partial(ids_mlflow.watch, model=model.model_uri, data=log, follow=False)
    watch()
    if event == "a broken line":
        log.write_text(log.read_text() + "broken\n")
        watch()
        append(log, scan[200:400])
    elif event == "a hole":  # its writer does not append, and so keeps its position
        log.write_bytes(b"")
        with log.open("r+b") as stream:
            stream.seek(1_000_003)
            stream.write(traffic.lines(scan[200:400]).encode())
    else:
        log.rename("conn.2024-03-01-10-00-00.log")
        traffic.conn_log(scan[200:400], tmp_path / "conn.2024-03-01-11-00-00.log")
        traffic.conn_log(traffic.scan(50, 9000, "192.0.2.1"), tmp_path / "conn-2.log")
        traffic.conn_log(scan[:0], log)
    append(log, scan[400:])
    assert watch().metrics["rows/scored"] == 400
    assert flows_told(alerts()) == flagged(model.detector, scan)
    assert len(alerts(status="new", **{"class": "Scan"})) == 1


def test_a_packed_log_needs_no_last_line_end(model, experiment, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(DAY[:9].to_csv(index=False).rstrip().encode()))
    result = ids_mlflow.watch(model=model.model_uri, data="a.gz", follow=False)
    assert result.metrics["rows/scored"] == 9


def test_the_end_of_a_pipe_tells_of_every_flow(model, tmp_path):
    flood = traffic.flood(900, 9800)
    with open_journal(None, tmp_path / "alerts") as journal:
        watcher = Watcher(Model(model.detector, "uri"), journal, Schema(), AllowList(), 300)
        for at in range(20):
            watcher.add([frame_chunk(flood[at : at + 1 if at < 19 else None])])
        watcher.stop(for_good=True)
    assert flows_told(alerts(tmp_path / "alerts")) == flagged(model.detector, flood)


def test_allowed_sources_are_counted_and_a_high_share_is_named(
    model, experiment, store, tmp_path, capfd
):
    (logs := tmp_path / "logs").mkdir()
    flows = traffic.in_order(traffic.scan(300, 9000), traffic.flood(6000, 9100))
    flows.to_json(logs / "conn.log", orient="records", lines=True)
    other = flows[:9].filter(regex="ts$|id").filter(regex="^(?!.*pkts)").assign(query="a.example")
    other.to_json(logs / "dns.log", orient="records", lines=True)
    (tmp_path / "known").write_text("# ours\n198.51.100.0/24\n")
    result = ids_mlflow.watch(
        model=model.model_uri, data=logs, output="-", allow="::1,known", follow=False
    )
    out, err = capfd.readouterr()
    assert out and all(json.loads(line)["src_ip"] != SCANNER for line in out.splitlines())
    assert result.metrics["allowed"] == flagged(model.detector, flows[:300]).total()
    assert "dns.log lacks the columns" in err and not result.metrics["rows/unscored"]
    assert "`calibrate`" in store.get_run(result.run_id).data.tags["ids.warning"]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"data": "absent/conn.log"}, DataError, "no such file"),
        ({"output": "flows.csv"}, SettingsError, "is the input"),
        ({"allow": "scanner"}, SettingsError, "no address, network or file"),
        ({}, DataError, "lacks the columns orig_bytes"),
    ],
)
def test_bad_input_names_the_cause(given, error, message, model, experiment):
    saved(DAY.drop(columns="orig_bytes"), "flows.csv")
    with pytest.raises(error, match=message):
        ids_mlflow.watch(**{"model": model.model_uri, "data": "flows.csv"} | given)


@pytest.mark.parametrize("written", [0, 7, 12])
def test_lines_arrive_once_wherever_the_process_ends(written, tmp_path, monkeypatch):
    state, output = tmp_path / "state", tmp_path / "out"
    with open_journal(state, output) as journal:
        journal.commit({"a": b"1"}, b"first\n")
        with pytest.raises(StoreError, match="another process"), open_journal(state, output):
            pass
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "deliver", lambda _: None)
            journal.commit({"a": b"2"}, b"second\nlast\n")
    output.write_bytes(b"first\n" + b"second\nlast\n"[:written])
    with open_journal(state, output) as journal:
        assert (journal.read("a"), output.read_bytes()) == ([b"2"], b"first\nsecond\nlast\n")


def grouped(pairs, size, gap=0.01):
    """The alerts for flagged flows that come in blocks, with a stop after each."""
    open_ones, told = Episodes(300), []
    flows = [Flagged(0, "x", *p, int(at * gap * SECOND), at * gap, 1) for at, p in enumerate(pairs)]

    def tell(due):
        for episode in due:
            episode.told, episode.alerts = episode.flows, episode.alerts + 1
            episode.example.setdefault("id", len(told))
            told.append((episode.example["id"], episode.source, episode.flows))

    for start in range(0, len(flows), size):
        tell(episode for episode, _ in open_ones.add(flows[start : start + size]))
        tell(open_ones.interim())
        tell(open_ones.ended(0))
        open_ones = Episodes(300, open_ones.ongoing)
    tell(open_ones.ended(10**15))
    return told


ATTACKS = {
    "port scan": [("a", "t")] * 300,
    "sweep": [("a", str(n)) for n in range(300)],
    "spoofed flood": [(str(n), "t") for n in range(2500)],
    "botnet": [(str(n % 40), "t") for n in range(2500)],
    "a source that others join": [("a", "t")] * 2 + [(str(n), "t") for n in range(20)],
    "no addresses": [(None, None)] * 300,
}


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("size", [1, 7, 5000])
def test_an_attack_gives_at_most_three_alerts(attack, size):
    told = grouped(ATTACKS[attack], size)
    assert 1 <= len(told) <= 3 and told[-1][2] == len(ATTACKS[attack])


def test_a_busy_source_stands_out_of_a_flood_and_a_pause_ends_an_episode():
    told = grouped([("a" if n % 3 else str(n), "t") for n in range(1, 901)], 50)
    assert {source: flows for _, source, flows in told} == {"a": 600, None: 300}
    assert len({episode for episode, *_ in grouped([("a", "t")] * 3, 9, gap=301)}) == 3


def test_open_episodes_are_bounded(monkeypatch):
    monkeypatch.setattr(episodes, "MAX_OPEN", 10)
    assert len(grouped([(str(n), str(-n)) for n in range(500)], 500)) == 11


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "a", "b", "c", None]), st.sampled_from(["t", "t", "u", None])
        ),
        min_size=40,
        max_size=120,
    ),
    st.integers(1, 50),
)
def test_no_episode_has_more_than_three_alerts(pairs, size):
    assert max(Counter(episode for episode, *_ in grouped(pairs, size, gap=20)).values()) <= 3


def test_community_ids_are_those_of_the_specification():
    rows = [
        ("128.232.110.120", 34855, "66.35.250.204", 80, "6.0"),
        ("192.168.0.89", 8, "192.168.0.1", 0, "icmp"),
        ("host", None, "66.35.250.204", 53, "udp"),
    ]
    frame = pd.DataFrame(rows, columns=["src_ip", "src_port", "dst_ip", "dst_port", "proto"])
    tcp, icmp, named = flow_fields(Ends(frame_chunk(frame), Schema()), [0, 1, 2])
    assert (tcp["community_id"], tcp["proto"]) == ("1:LQU9qZlK+B5F3KDmev6m5PMibrg=", "TCP")
    assert (icmp["community_id"], icmp["icmp_type"]) == ("1:X0snYXpgwiv9TZtqg64sgzUn6Dk=", 8)
    assert named == {"src_ip": "host", "dest_ip": "66.35.250.204", "dest_port": 53, "proto": "UDP"}


@pytest.fixture(scope="module")
def other():
    """Of a table without addresses or time."""
    return ids_mlflow.IdsClassifier(method="boosting").fit(own_flows()).detector_


def test_flows_without_addresses_are_grouped_by_class(other, tmp_path):
    with open_journal(None, tmp_path / "alerts") as journal:
        watcher = Watcher(Model(other, "uri"), journal, Schema(), AllowList(["::1"]), 300)
        watcher.add([frame_chunk(own_flows(seed=1))])
    found = alerts(tmp_path / "alerts", grouped_by="class", src_ip=None)
    assert len(found) == 2 and flows_told(found) == flagged(other, own_flows(seed=1))


def test_a_champion_that_cannot_read_the_flows_is_not_taken(model, other, tmp_path):
    with open_journal(None, tmp_path / "alerts") as journal:
        watcher = Watcher(Model(model.detector, "old"), journal, Schema(), AllowList(), 300)
        watcher.take(Model(other, "too early to tell"))
        watcher.add([frame_chunk(DAY[:9])])
        with pytest.raises(DataError, match="lacks the columns"):
            watcher.take(Model(other, "new"))
        assert watcher.model.uri == "old"


def test_a_new_champion_is_taken_up_and_a_broken_one_is_not(
    model, experiment, store, tmp_path, monkeypatch, capfd
):
    name, log = tmp_path.name, traffic.conn_log(traffic.scan(50, 9000), tmp_path / "conn.log")
    other = ids_mlflow.train(
        data=traffic.labelled(), context=30, method="boosting", method__n_estimators=20
    )
    store.create_registered_model(name)
    for source in (model.model_uri, str(tmp_path / "nothing"), other.model_uri):
        store.create_model_version(name, source)
    said = ""

    def has_said(words):
        nonlocal said
        said += capfd.readouterr().err
        return words in said

    def script():
        for version, words in ((2, "fails to load"), (3, "Now watching")):
            store.set_registered_model_alias(name, "champion", version)
            while not has_said(words):
                yield
            append(
                log,
                traffic.scan(50, 9000 + 10 * version, f"192.0.2.{version}", f"10.0.9.{version}"),
            )
            yield
        raise KeyboardInterrupt

    steps, idle = script(), Watcher.idle
    store.set_registered_model_alias(name, "champion", 1)
    monkeypatch.setattr(champion, "PULSE", 0.05)
    monkeypatch.setattr(watching, "PAUSE", 0.05)
    monkeypatch.setattr(Watcher, "idle", lambda self: (idle(self), next(steps)))
    result = ids_mlflow.watch(model=f"models:/{name}@champion", data=log)
    versions = {alert["src_ip"]: alert["ids"]["model_version"] for alert in alerts()}
    assert versions == {SCANNER: "1", "192.0.2.2": "1", "192.0.2.3": "3"}
    logged = store.get_run(result.run_id)
    assert (logged.info.status, logged.data.tags["ids.model_version"]) == ("FINISHED", "3")


def tcp(source, target, sport, dport, flags, payload=0):
    hosts = [bytes(map(int, address.split("."))) for address in (source, target)]
    ip = struct.pack(">BBHIBBH4s4s", 0x45, 0, 40 + payload, 0, 64, 6, 0, *hosts)
    segment = struct.pack(">HHIIBBHHH", sport, dport, 0, 0, 0x50, flags, 1000, 0, 0)
    return bytes(12) + b"\x08\x00" + ip + segment + bytes(payload)


def capture(flows, path):
    packets = []
    for ts, source, sport, target, dport, *_, size, state in flows.iloc[:, :9].to_numpy():
        ms = int(1000 * (ts - traffic.START))
        packets.append((ms, tcp(source, target, sport, dport, 2)))
        if state == "SF":
            packets.append((ms + 2, tcp(target, source, dport, sport, 18)))
            packets.append((ms + 5, tcp(source, target, sport, dport, 24, size % 900)))
    path.write_bytes(pcap(sorted(packets)))


@needs_nfstream
def test_from_a_capture_and_rules_to_a_champion_to_alerts(model, experiment, tmp_path):
    capture(traffic.labelled().query("label != 'Flood'"), tmp_path / "lab.pcap")
    (tmp_path / "rules.yaml").write_text(
        "- {label: Scan, source: 198.51.100.0/24}\n- {label: Benign}"
    )
    ids_mlflow.train(
        data="lab.pcap", label_rules="rules.yaml", context=60, method="boosting", register="lab"
    )
    (folder := tmp_path / "captures").mkdir()
    today = traffic.in_order(traffic.office(300, seed=2), traffic.scan(200, 100, "192.0.2.66"))
    capture(today, folder / "1.pcap")
    ids_mlflow.watch(model="models:/lab@champion", data=folder, follow=False)
    (found,) = alerts(src_ip="192.0.2.66")
    assert found["ids"]["flows"] > 190 and len(alerts()) <= 3
    assert (found["alert"]["category"], found["ids"]["model_version"]) == ("Scan", "1")
    with pytest.raises(DataError, match="no two measure flows alike"):
        ids_mlflow.watch(model=model.model_uri, data=folder, output="other", follow=False)


def test_from_a_benign_log_to_an_alert_on_an_appended_scan(experiment, tmp_path):
    usual = traffic.office(6000).drop(columns="label")
    yesterday = traffic.conn_log(usual[:4500], tmp_path / "yesterday.log")
    uri = ids_mlflow.train(data=yesterday, task="anomaly", context=60).model_uri
    log = traffic.conn_log(usual[4500:], tmp_path / "conn.log")
    before = ids_mlflow.watch(model=uri, data=log, follow=False)
    append(log, traffic.scan(300, 6000).drop(columns="label"))
    ids_mlflow.watch(model=uri, data=log, follow=False)
    found = alerts(src_ip=SCANNER)
    assert before.metrics["flagged_share"] < 0.05
    assert 1 <= len(found) <= 3 and found[-1]["ids"]["flows"] > 280


@pytest.mark.slow
@pytest.mark.parametrize("entry_point", ["predict", "watch"])
def test_from_standard_input_to_standard_output(entry_point, model, experiment):
    done = subprocess.run(
        [*IDS, entry_point, "--model", model.model_uri, "--data", "-", "--output", "-"],
        input=DAY.to_csv(index=False).rstrip(),
        env=environment(),
        capture_output=True,
        text=True,
        check=True,
    )
    lines = done.stdout.splitlines()
    if entry_point == "watch":
        assert flows_told(map(json.loads, lines)) == flagged(model.detector, DAY)
    else:
        wanted = model.detector.predict(DAY)["prediction"]
        assert [line.split(",")[0].strip('"') for line in lines[1:]] == [*wanted]
    assert "Scored 2,800 flows" in done.stderr


@pytest.mark.slow
def test_a_watch_outlasts_a_kill_and_the_tracking_server(model, experiment, tmp_path):
    import mlflow

    folder = mlflow.artifacts.download_artifacts(model.model_uri, dst_path=str(tmp_path / "model"))
    log, cut = (
        traffic.conn_log(DAY[:0], tmp_path / "conn.log"),
        int((DAY["ts"] < traffic.START + 9304).sum()),
    )
    command = [*IDS, "watch", "--model", folder, "--data", log, "--window", 100]
    (tmp_path / "alerts.jsonl").touch()
    with background(*command):
        append(log, DAY[:cut])
        wait_for(lambda: alerts(src_ip=SCANNER))
    append(log, DAY[cut:1000])
    shutil.move(log, f"{log}.1")
    traffic.conn_log(DAY[:0], log)
    server = mlflow_server(tmp_path)
    variables = {"MLFLOW_TRACKING_URI": server.__enter__(), "MLFLOW_EXPERIMENT_ID": 0}
    with background(*command, **variables) as process:
        try:
            wait_for(lambda: alerts(src_ip=SCANNER, status="end"))
        finally:
            server.__exit__(None, None, None)
        append(log, DAY[1000:])
        wait_for(lambda: flows_told(alerts()) == flagged(model.detector, DAY), 60)
        assert process.poll() is None
    assert len(alerts(src_ip=SCANNER, status="new", **{"class": "Scan"})) == 1
