"""Zeek's conn.log for an office, and for attacks on it."""

import numpy as np
import pandas as pd

START = 1_700_000_000.0


def _flows(times, source, target, port, answered, label, rng):
    rows = len(times)
    answered = np.broadcast_to(answered, rows)
    packets = np.where(answered, rng.integers(4, 30, rows), 0)
    columns = {"ts": np.round(START + times, 6), "id.orig_h": source}
    columns |= {"id.orig_p": rng.integers(32768, 61000, rows), "id.resp_h": target}
    columns |= {"id.resp_p": port, "proto": "tcp"}
    columns |= {"duration": np.round(rng.exponential(2, rows) * answered, 4)}
    columns |= {"orig_bytes": packets * rng.integers(50, 400, rows)}
    columns |= {"conn_state": np.where(answered, "SF", "S0"), "orig_pkts": packets + 1}
    return pd.DataFrame(columns | {"resp_pkts": packets, "label": label})


def office(rows, start=0, seconds=None, seed=0):
    """One flow in twenty gets no answer, so that a single such flow says little."""
    rng = np.random.default_rng(seed)
    times = start + np.sort(rng.uniform(0, seconds or rows, rows))
    source = np.char.add("10.0.0.", rng.integers(1, 30, rows).astype(str))
    target = np.char.add("203.0.113.", rng.integers(1, 60, rows).astype(str))
    port = rng.choice([22, 80, 443], rows)
    return _flows(times, source, target, port, rng.random(rows) > 0.05, "Benign", rng)


def scan(rows, start, source="198.51.100.7", target="10.0.0.5"):
    rng = np.random.default_rng(int(start))
    ports = rng.permutation(65535)[:rows] + 1
    return _flows(start + np.arange(rows) / 50, source, target, ports, False, "Scan", rng)


def flood(rows, start, rate=1000, target="10.0.0.9"):
    """Each flow from another address."""
    rng = np.random.default_rng(int(start))
    numbers = np.arange(rows) + (11 << 24)
    source = [f"{n >> 24}.{n >> 16 & 255}.{n >> 8 & 255}.{n & 255}" for n in numbers.tolist()]
    return _flows(start + np.arange(rows) / rate, source, target, 80, False, "Flood", rng)


def in_order(*parts):
    return pd.concat(parts).sort_values("ts", kind="stable", ignore_index=True)


def labelled():
    scans = [
        scan(60, at, f"198.51.100.{at % 97}", f"10.0.0.{at % 7}") for at in range(90, 3000, 250)
    ]
    floods = [flood(60, at, target=f"10.0.1.{at % 11}") for at in range(200, 3000, 250)]
    return in_order(office(3000), *scans, *floods)


def header(flows):
    return "#separator \\x09\n#path\tconn\n#fields\t" + "\t".join(flows.columns) + "\n"


def lines(flows):
    return flows.to_csv(sep="\t", index=False, header=False)


def conn_log(flows, path):
    path.write_text(header(flows) + lines(flows))
    return path
