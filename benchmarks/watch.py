"""Measure host context and `watch`, and write the tables of docs/watch.md."""

import gzip
import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import IDS, data, main, table

LOGS = ("008", "010", "011")
RATE, FLOWS = 50_000, 1_250_000


def _held_out(log, **settings):
    """The classes and verdicts of a log's labelled flows, from a model of the other logs."""
    from ids_mlflow.detection.fit import fit_detector, predict_rows
    from ids_mlflow.settings import parse
    from ids_mlflow.workflows.stages import first_stages

    folder = data("zeek-ctu")
    given = {"data": folder, "test_data": folder / f"{log}.conn.log.labeled.gz", "split": "time"}
    given |= {"drop": "local_orig,local_resp"}
    stages = first_stages(parse(given | settings))
    prepared = stages.prepared
    detector = fit_detector(prepared, stages.settings)
    return prepared.test.y > 0, predict_rows(detector, prepared, prepared.test.rows).predicted > 0


def context():
    """Each Zeek log held out in turn."""
    rows = [["", *(f"Log {log}" for log in LOGS), "All"]]
    for title, windows in (("without context", None), ("`context=60,900`", "60,900")):
        found = [_held_out(log, context=windows, task="binary", method="boosting") for log in LOGS]
        found.append(np.concatenate(found, axis=1))
        rows.append([f"Errors {title}", *(f"{sum(y != p):,} of {len(y):,}" for y, p in found)])
    for title, windows in (("without context", None), ("`context=60,900`", "60,900")):
        found = [_held_out(log, context=windows, task="anomaly") for log in LOGS]
        found.append(np.concatenate(found, axis=1))
        cells = (f"{p[y].mean():.1%} ({p[~y].mean():.1%})" for y, p in found)
        rows.append([f"`task=anomaly` {title}: attacks found (false alarms)", *cells])
    return table(rows)


def _traffic(spoofed):
    """A header, and lines at `RATE` flows a second: a log's own over and over, or a SYN flood."""
    path = data("zeek-ctu/011.conn.log.labeled.gz")
    header = b"".join(gzip.decompress(path.read_bytes()).splitlines(keepends=True)[:8])
    log = pd.read_csv(path, sep="\t", comment="#", header=None, dtype=str)
    if spoofed:
        log = log[log[11] == "S0"][:1]
    flows, numbers = log.iloc[np.arange(FLOWS) % len(log)], np.arange(FLOWS)
    flows[0] = np.char.mod("%.6f", 1.7e9 + numbers / RATE)
    if spoofed:
        flows[2] = [f"11.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in numbers.tolist()]
    rows = ("\t".join(row).encode() + b"\n" for row in flows.to_numpy().tolist())
    return header, [*rows]


def _until(condition):
    start = time.perf_counter()
    while not condition():
        time.sleep(0.01)
        if time.perf_counter() - start > 600:
            raise TimeoutError
    return time.perf_counter() - start


@contextmanager
def _watching(model, log, output):
    with subprocess.Popen(
        [*IDS, "watch", "--model", model, "--data", log, "--output", output],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            next(line for line in process.stderr if line.startswith("Watching"))
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def _follow(model, name, header, lines):
    """Write the lines at `RATE`, and then a port scan."""
    log, output = Path(f"{name}.log"), Path(f"{name}.jsonl")
    cells = next(line for line in lines if b"\tS0\t" in line and b"Malicious" in line).split(b"\t")
    cells[0], cells[2] = lines[-1].split(b"\t")[0], b"192.0.2.1"
    with log.open("wb", 0) as stream, _watching(model, log, output) as process:
        stream.write(header)
        before, start, step = sum(process.cpu_times()[:2]), time.perf_counter(), RATE // 10
        for at in range(0, len(lines), step):
            time.sleep(max(start + at / RATE - time.perf_counter(), 0))
            stream.write(b"".join(lines[at : at + step]))
        stream.write(b"".join(b"\t".join([*cells[:5], b"%d" % n, *cells[6:]]) for n in range(300)))
        delay = _until(lambda: b'"src_ip":"192.0.2.1"' in output.read_bytes())
        busy = sum(process.cpu_times()[:2]) - before
        status = Path(f"/proc/{process.pid}/status").read_text()
    log.unlink()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    alerts = [json.loads(line) for line in output.read_text().splitlines()]
    count = sum(alert["src_ip"] != "192.0.2.1" for alert in alerts)
    return [f"{len(lines) / busy:,.0f}", f"{delay:.1f} s", f"{peak:.2f} GB", f"{count:,}"]


def load():
    """A log that grows by `RATE` flows a second, with `context=60,900`."""
    import ids_mlflow

    titles = [
        "Flows per CPU-second",
        "First alert of a scan at the end",
        "Peak memory",
        "Other alerts",
    ]
    rows = [["Model", "Traffic", *titles]]
    given = {"data": data("zeek-ctu"), "context": "60,900"}
    models = {
        f"`{name}={value}`": ids_mlflow.train(**given, **{name: value}).model_uri
        for name, value in (("method", "boosting"), ("method", "gabor"), ("task", "anomaly"))
    }
    for spoofed, title in enumerate(("a Zeek log, repeated", f"{FLOWS:,} spoofed sources")):
        traffic = _traffic(spoofed)
        for name, model in models.items():
            rows.append([name, title, *_follow(model, len(rows), *traffic)])
            print(*rows[-1], sep=" | ", flush=True)
    return table(rows)


if __name__ == "__main__":
    main("watch.md", [context, load])
