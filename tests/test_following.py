"""However a log is written, rotated and packed, each of its flows is read once."""

import gzip
import shutil
import tempfile
from pathlib import Path

import pytest
import traffic
from hypothesis import given, settings
from hypothesis import strategies as st
from test_captures import PACKETS, needs_nfstream, pcap

from ids_mlflow.readers import following
from ids_mlflow.readers.chunk import Dialect
from ids_mlflow.readers.following import Follower

FLOWS = traffic.office(400).assign(uid=range(400))
FORMATS = {
    "zeek": (traffic.header(FLOWS), traffic.lines(FLOWS)),
    "csv": (f"Our flows\n{','.join(FLOWS.columns)}\r\n", FLOWS.to_csv(index=False, header=False)),
    "json": ("", FLOWS.to_json(orient="records", lines=True)),
}


class Reader:
    def __init__(self, where, key="uid"):
        self.where, self.key, self.marks, self.read, self.follower = where, key, {}, [], None
        self.restart()

    def restart(self):
        if self.follower:
            self.follower.close()
        marks = [*self.marks.values()]
        self.follower = Follower(str(self.where), marks, Dialect(), Path("alerts"), patient=False)

    def poll(self, blocks=None):
        for log in self.follower.changed():
            for chunks, mark, _ in self.follower.read(log):
                assert not any(chunk.faults for chunk in chunks)
                self.read += [
                    int(n) for c in chunks if len(c) for n in c.cells[self.key].to_pylist()
                ]
                self.marks[mark.id] = mark
                if blocks and not (blocks := blocks - 1):
                    return self.restart()


STEPS = ["write"] * 4 + ["poll", "poll", "crash", "restart", "rename", "copytruncate", "pack"]


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=30)
@given(
    steps=st.lists(
        st.tuples(st.sampled_from(STEPS), st.integers(1, 2500)), min_size=15, max_size=30
    ),
    in_folder=st.booleans(),
)
def test_each_flow_is_read_once(kind, steps, in_folder):
    header, text = FORMATS[kind]
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        patch.setattr(following, "BLOCK_BYTES", 1500)
        folder, text = Path(name), header + text
        log = folder / "conn.log"
        reader = Reader(folder if in_folder else log)

        def write(size):
            nonlocal text
            with log.open("a", newline="") as stream:
                stream.write(text[:size])
            text = text[size:]

        write(len(header) // 2)
        reader.poll()
        write(len(header) + 250)
        reader.poll()
        for number, (step, size) in enumerate(steps):
            if step == "write":
                write(size)
            elif step in ("poll", "crash"):
                reader.poll(blocks=step == "crash")
            elif step == "restart":
                reader.restart()
            elif step == "pack":
                for path in folder.glob("conn.log.*[0-9]"):
                    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
                    path.unlink()
            else:
                write(text.find("\n", len(header)) + 1)
                (shutil.move if step == "rename" else shutil.copy)(log, f"{log}.{number}")
                log.write_bytes(b"")
                text = header * (step == "rename") + text
        write(len(text))
        reader.poll()
        reader.restart()
        reader.poll()
        reader.follower.close()
    assert sorted(reader.read) == [*range(400)]


def test_a_log_that_is_moved_away_is_finished_and_a_short_copy_is_not_read(tmp_path):
    log = traffic.conn_log(FLOWS[:100], tmp_path / "conn.log")
    (tmp_path / "conn.log.7").write_text(log.read_text().replace("tcp", "udp"))  # from before
    reader = Reader(log)
    reader.poll()
    (tmp_path / "conn.log.1").write_bytes(log.read_bytes()[:-500])
    (tmp_path / "archive").mkdir()
    with log.rename(tmp_path / "archive/old").open("a") as moved:
        reader.poll()
        moved.write(traffic.lines(FLOWS[100:110]))
    traffic.conn_log(FLOWS[110:120], log)
    reader.poll()
    assert reader.read == [*range(120)]


def test_changed_zeek_fields_outlast_a_restart(tmp_path):
    log, turned = traffic.conn_log(FLOWS[:5], tmp_path / "conn.log"), FLOWS.iloc[:, ::-1]
    reader = Reader(log)
    for more in (traffic.header(turned) + traffic.lines(turned[5:8]), traffic.lines(turned[8:9])):
        log.write_text(log.read_text() + more)
        reader.poll()
        reader.restart()
    assert reader.read == [*range(9)]


@needs_nfstream
def test_a_capture_that_grows_gives_only_its_later_flows(tmp_path):
    reader = Reader(tmp_path, "srcport")
    for packets, blocks in ((PACKETS[:20], 1), (PACKETS[:20], None), (PACKETS[:40], None)):
        (tmp_path / "a.pcap").write_bytes(pcap(packets))
        reader.poll(blocks)
    assert reader.read == [*range(4000, 4020)]
