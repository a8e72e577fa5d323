"""The process in which NFStream makes flows: a capture on stdin, an Arrow stream on stdout.

`NFStreamer` would fork its caller, pin it to one core, swallow Ctrl-C and wait for ever on a meter
that has crashed. So its meter runs here by itself. This file is run as a script.
"""

import json
import os
import sys
import threading
from operator import attrgetter
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import pyarrow as pa

_FLOWS_PER_BATCH = 8192
_SEQUENCES = ("splt_direction", "splt_ps", "splt_piat_ms")


class _Channel:
    """Takes the place of NFStream's queue."""

    def __init__(self, output: IO[bytes]) -> None:
        self._output = output
        self._flows: list[Any] = []
        self._writer: pa.RecordBatchStreamWriter | None = None

    def put(self, item: Any) -> None:
        if hasattr(item, "src_ip"):
            self._flows.append(item)
        elif hasattr(item, "message"):
            sys.exit(item.message)
        if self._flows and (item is None or len(self._flows) == _FLOWS_PER_BATCH):
            batch, self._flows = _batch(self._flows), []
            self._writer = self._writer or pa.ipc.new_stream(self._output, batch.schema)
            self._writer.write_batch(batch)
            self._output.flush()


def _batch(flows: list[Any]) -> pa.RecordBatch:
    every = flows[0].keys()
    names = [name for name in every if name not in ("id", *_SEQUENCES)]
    columns = dict(zip(names, zip(*map(attrgetter(*names), flows), strict=True), strict=True))
    arrays = {
        name: pa.array(values, pa.float64() if "_mean_" in name or "_stddev_" in name else None)
        for name, values in columns.items()
    }
    for name in _SEQUENCES:
        packets = np.array([getattr(flow, name) for flow in flows], np.int64)
        arrays |= {f"{name}_{at}": pa.array(values) for at, values in enumerate(packets.T, 1)}
    return pa.record_batch(arrays)


def main(settings: dict[str, int]) -> None:
    # NFStream prints its warnings, which must stay out of the flows.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    from nfstream import meter
    from nfstream.utils import NFMode

    meter.set_affinity = lambda _: None
    lock = threading.Lock()
    lock.acquire()
    meter.meter_workflow(
        source="-",
        mode=NFMode.SINGLE_FILE,  # never an interface
        snaplen=1536,
        decode_tunnels=True,
        bpf_filter=None,
        promisc=False,
        n_roots=1,  # several would give their flows in any order
        root_idx=0,
        idle_timeout=settings["idle_timeout"] * 1000,
        active_timeout=settings["active_timeout"] * 1000,
        accounting_mode=settings["accounting_mode"],
        udps=(),
        n_dissections=0,  # nothing from payloads
        statistics=True,
        splt=settings["splt_analysis"],
        channel=_Channel(output),
        tracker=[SimpleNamespace() for _ in range(3)],
        lock=lock,
        group_id=0,
        system_visibility_mode=0,
        socket_buffer_size=0,
    )


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
