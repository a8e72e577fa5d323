"""Captures give NFStream's own flows, and damage is counted or named."""

import gzip
import struct
import subprocess
import sys
from collections import Counter
from importlib import metadata, util

import pandas as pd
import pytest

from ids_mlflow.errors import DataError
from ids_mlflow.readers import capture, files
from ids_mlflow.readers.capture import exporter_of
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.reading import read_file

needs_nfstream = pytest.mark.skipif(not util.find_spec("nfstream"), reason="needs NFStream")


def udp(port, payload, reply=False):
    hosts, ports = [bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])], [port, 53]
    step = -1 if reply else 1
    ip = struct.pack(">BBHIBBH4s4s", 0x45, 0, 28 + payload, 0, 64, 17, 0, *hosts[::step])
    datagram = struct.pack(">4H", *ports[::step], 8 + payload, 0) + bytes(payload)
    return bytes(12) + b"\x08\x00" + ip + datagram


# Each with its millisecond: 20 questions with their answers, an ARP frame, and a late question.
PACKETS = [
    packet
    for at in range(20)
    for packet in [(100 * at, udp(4000 + at, 20)), (100 * at + 7, udp(4000 + at, 60 + at, True))]
] + [(3000, bytes(12) + b"\x08\x06" + bytes(46)), (200_000, udp(4000, 30))]


def pcap(packets=PACKETS, order="<"):
    return struct.pack(f"{order}IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(
        struct.pack(f"{order}4I", 10**9 + ms // 1000, ms % 1000 * 1000, len(f), len(f)) + f
        for ms, f in packets
    )


def block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def pcapng(link_types=(1,)):
    blocks = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks += [block(1, struct.pack("<HHI", link, 0, 65535)) for link in link_types]
    for ms, frame in PACKETS:
        time = divmod(10**15 + ms * 1000, 1 << 32)
        blocks.append(block(6, struct.pack("<5I", 0, *time, len(frame), len(frame)) + frame))
    return b"".join(blocks)


def read(content, folder):
    (folder / "trace").write_bytes(content)
    chunks = [*read_file(FlowFile(folder / "trace"))]
    assert {chunk.exporter for chunk in chunks} == {exporter_of(FlowFile(folder / "trace"))}
    frames = [pd.DataFrame({c.names[k]: a.to_pandas() for k, a in c.cells.items()}) for c in chunks]
    return pd.concat(frames, ignore_index=True), sum((c.skipped for c in chunks), Counter())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return read(pcap(), tmp_path_factory.mktemp("capture"))


@needs_nfstream
def test_flows_have_statistics_and_their_first_packets(whole):
    flows, skipped = whole
    assert flows["src_port"].tolist() == [*range(4000, 4020), 4000]
    flow = flows.set_index("src_port").loc[4003]
    assert flow[["src_ip", "dst_port", "dst2src_bytes"]].tolist() == ["192.0.2.1", 53, 105]
    assert flow[["splt_ps_1", "splt_ps_2", "splt_ps_10"]].tolist() == [62, 105, -1]
    assert flow[["splt_direction_2", "splt_piat_ms_2"]].tolist() == [1, 7]
    assert not flows.filter(regex="application|server_name|fingerprint|agent").size
    assert skipped == {"packet in no flow": 1}


@needs_nfstream
@pytest.mark.slow
def test_the_flows_are_those_of_nfstreams_public_interface(whole, tmp_path):
    (tmp_path / "a.pcap").write_bytes(pcap())
    settings = {"n_meters": 1, "n_dissections": 0, "statistical_analysis": True} | capture.SETTINGS
    script = f"import nfstream; nfstream.NFStreamer('a.pcap', **{settings}).to_csv('a.csv')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    theirs = pd.read_csv(tmp_path / "a.csv").drop(columns="id").filter(regex="^(?!splt)")
    pd.testing.assert_frame_equal(whole[0].filter(regex="^(?!splt)"), theirs, check_dtype=False)


@needs_nfstream
@pytest.mark.parametrize(
    "content",
    [gzip.compress(pcapng())[:-8], pcap(order=">") + bytes(9)],
    ids=["pcapng.gz", "big-endian"],
)
def test_other_forms_cut_off_after_the_same_packets(content, whole, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 301)
    flows, skipped = read(content, tmp_path)
    pd.testing.assert_frame_equal(flows, whole[0])
    assert skipped == {"packet in no flow": 1, "packet cut off": 1}


@needs_nfstream
def test_a_reader_that_stops_early_leaves_no_process(tmp_path):
    import psutil

    (tmp_path / "a.pcap").write_bytes(pcap([(0, udp(at, 0)) for at in range(1, 9000)]))
    before = psutil.Process().children()
    chunks = read_file(FlowFile(tmp_path / "a.pcap"))
    assert len(next(chunks)) == 8192
    chunks.close()
    assert psutil.Process().children() == before


BAD = {
    "damaged after packet 42": pcap() + b"\xff" * 99,
    "interfaces differ": pcapng((1, 101)),
    "no IP flow among its 0": pcap([]),
    r"NFStream cannot read this capture \(.*version": pcap()[:4] + b"\x09" + pcap()[5:],
}


@needs_nfstream
@pytest.mark.parametrize("message", BAD)
def test_bad_captures_name_the_cause(message, tmp_path):
    with pytest.raises(DataError, match=message):
        read(BAD[message], tmp_path)


def test_the_exporter_is_named_or_asked_for(tmp_path, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    (tmp_path / "a.gz").write_bytes(gzip.compress(pcap()))
    monkeypatch.setattr(metadata, "version", lambda _: "6.6.0")
    assert exporter_of(FlowFile(tmp_path / "a.gz")).startswith(
        "NFStream 6.6.0 (idle_timeout=120, active_timeout=1800"
    )
    monkeypatch.setattr(metadata, "version", absent)
    assert exporter_of(FlowFile(tmp_path / "a.csv")) is None
    with pytest.raises(DataError, match=r"with the extra \[capture\]$"):
        read(pcap(), tmp_path)
