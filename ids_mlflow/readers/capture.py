"""Read pcap and pcapng files as flows, through NFStream."""

import json
import os
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from subprocess import PIPE, Popen
from threading import Thread
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.formats import format_of
from ids_mlflow.readers.limits import MAX_PACKET_BYTES
from ids_mlflow.readers.lines import Blocks

# By NFStream's names. The timeouts, in seconds, and the counting of whole frames are its defaults.
SETTINGS = {"idle_timeout": 120, "active_timeout": 1800, "accounting_mode": 0, "splt_analysis": 10}
START, END = "bidirectionalfirstseenms", "bidirectionallastseenms"  # the keys of a flow's times
_METER = Path(__file__).with_name("meter.py")
_INTERFACE, _PACKETS = 1, (2, 3, 6)  # pcapng's block types


def exporter_of(file: FlowFile) -> str | None:
    """What makes flows of a capture, with all that changes them; None for a table."""
    with file.open() as stream:
        head = stream.read(12)
    return _exporter(file.name) if format_of(head, "") == "capture" else None


def read_capture(source: str, blocks: Blocks) -> Iterator[Chunk]:
    """Flows come in the order in which they expire. A last, empty chunk has the counts."""
    exporter, packets, metered, last = _exporter(source), _Packets(source), 0, None
    command = [sys.executable, "-P", str(_METER), json.dumps(SETTINGS)]
    with (
        tempfile.TemporaryFile() as log,
        _fed(packets.whole(blocks), command, log) as (meter, feeding),
    ):
        # The stream is absent if there is no flow, and breaks off if the meter fails.
        with suppress(pa.ArrowInvalid, OSError):
            for last in pa.ipc.open_stream(meter.stdout):
                metered += pc.sum(last["bidirectional_packets"]).as_py()
                yield _chunk(source, last, exporter)
        feeding.result()
        if meter.wait():
            log.seek(0)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            cause = said or f"exit status {meter.returncode}"
            raise DataError(f"{source}: NFStream cannot read this capture ({cause})")
    if last is None:
        raise DataError(f"{source}: no IP flow among its {packets.count:,} whole packets")
    counts = {"packet cut off": int(packets.cut), "packet in no flow": packets.count - metered}
    yield replace(_chunk(source, last[:0], exporter), skipped=+Counter(counts))


def _chunk(source: str, flows: pa.RecordBatch, exporter: str) -> Chunk:
    return replace(Chunk.of(source, flows.schema.names, flows.columns), exporter=exporter)


def _exporter(source: str) -> str:
    try:
        version = metadata.version("nfstream")
    except metadata.PackageNotFoundError:
        raise DataError(
            f"{source}: a capture needs NFStream; install this package with the extra [capture]"
        ) from None
    return f"NFStream {version} ({', '.join(f'{k}={v}' for k, v in SETTINGS.items())})"


@contextmanager
def _fed(
    parts: Iterator[bytes], command: list[str], log: IO[bytes]
) -> Iterator[tuple[Popen[bytes], Future[None]]]:
    """A process with the parts as its input, and how writing them has ended."""
    reader, writer = os.pipe()
    feeding = Future[None]()

    def feed() -> None:
        try:
            # If the process is gone, its exit status says why.
            with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe:
                pipe.writelines(parts)
            feeding.set_result(None)
        except Exception as error:
            feeding.set_exception(error)

    with Popen(command, stdin=reader, stdout=PIPE, stderr=log) as process:
        os.close(reader)
        # A daemon, or flows that nobody fetches would keep Python from exiting.
        Thread(target=feed, daemon=True).start()
        try:
            yield process, feeding
        finally:
            process.kill()


class _Packets:
    """Walks a capture's records, since NFStream passes over damage and a cut without a word."""

    def __init__(self, source: str) -> None:
        self.count, self.cut = 0, False
        self._source, self._order = source, "<"
        self._interfaces: set[bytes] = set()

    def whole(self, blocks: Blocks) -> Iterator[bytes]:
        """The capture up to its last whole record."""
        rest, walk = b"", None
        for block, self.cut in blocks:
            data, start = rest + block, 0
            if walk is None:
                walk, start = (self._pcapng, 0) if data[0] == ord("\n") else (self._pcap, 24)
                self._order = ">" if data[0] == 0xA1 else "<"
            end = walk(data, start)
            yield data[:end]
            rest = data[end:]
        self.cut |= bool(rest)

    def _pcap(self, data: bytes, at: int) -> int:
        length = struct.Struct(f"{self._order}8xI").unpack_from
        while at + 16 <= len(data):
            (size,) = length(data, at)
            if size > MAX_PACKET_BYTES:
                raise self._damaged()
            if at + 16 + size > len(data):
                break
            at += 16 + size
            self.count += 1
        return at

    def _pcapng(self, data: bytes, at: int) -> int:
        while at + 12 <= len(data):
            if data.startswith(b"\n\r\r\n", at):
                self._order = ">" if data[at + 8] == 0x1A else "<"
            kind, size = struct.unpack_from(f"{self._order}II", data, at)
            if size % 4 or not 12 <= size <= 64 * MAX_PACKET_BYTES:
                raise self._damaged()
            if at + size > len(data):
                break
            if not data.startswith(data[at + 4 : at + 8], at + size - 4):
                raise self._damaged()
            if kind == _INTERFACE:
                self._interfaces.add(data[at + 8 : at + 10] + data[at + 12 : at + 16])
                if len(self._interfaces) > 1:
                    raise DataError(
                        f"{self._source}: its interfaces differ in link type or snapshot length, "
                        "which libpcap cannot read; split it by interface with tshark"
                    )
            at += size
            self.count += kind in _PACKETS
        return at

    def _damaged(self) -> DataError:
        return DataError(
            f"{self._source}: damaged after packet {self.count:,}; copy it again, or mend it "
            "with pcapfix"
        )
