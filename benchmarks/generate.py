"""Large and odd-shaped inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import data

_CHUNK = 200_000


def cic_2018(path, rows, seed=0):
    """Distinct rows in CSE-CIC-IDS2018's 80 columns: the real sample's, with three values moved."""
    sample = pd.read_csv(data("cse-cic-ids2018/ids2018_sample.csv"))
    sample.insert(2, "Timestamp", "16/02/2018 01:47:37")
    # As text already, so that writing need not format each number again.
    cells, rng = pa.Table.from_pandas(sample.astype(str)), np.random.default_rng(seed)
    with path.open("wb") as stream:
        stream.write(",".join(sample).encode() + b"\n")
        for start in range(0, rows, _CHUNK):
            drawn = rng.integers(len(sample), size=min(_CHUNK, rows - start))
            chunk = cells.take(drawn)
            for name in ("Flow IAT Mean", "Flow IAT Std", "Fwd Pkts/s"):
                moved = (sample[name].to_numpy()[drawn] + 1) * rng.uniform(1, 1.2, len(drawn))
                chunk = chunk.set_column(sample.columns.get_loc(name), name, pa.array(moved))
            csv.write_csv(
                chunk, stream, csv.WriteOptions(include_header=False, quoting_style="none")
            )
    return path


def table(path, rows, columns, classes, categories=0, seed=0):
    """Heavy-tailed columns, of which about ten tell the classes apart."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    y = rng.choice(classes, rows, p=shares / shares.sum())
    centres = rng.normal(0, 2, (classes, columns)) * (np.arange(columns) < 10)
    frame = pd.DataFrame(
        np.exp(2 + centres[y] + rng.normal(size=(rows, columns))).round(2)
    ).add_prefix("f")
    if categories:
        frame["service"] = pd.Series(rng.zipf(1.2, rows) % categories).map("s{}".format)
    frame = frame.assign(
        label=np.array(["Benign", *(f"attack {at}" for at in range(1, classes))])[y]
    )
    csv.write_csv(pa.Table.from_pandas(frame), path)
    return path


def formats(rows):
    """One table in each format, in the working folder. The Zeek log adds times and addresses."""
    frame = pd.read_csv(table(Path("flows.csv"), rows, 30, 5, 20))
    frame.to_csv("flows.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    frame.to_parquet("flows.parquet")
    frame.to_json("flows.jsonl", orient="records", lines=True)
    frame.to_xml("flows.xml", index=False, parser="etree", pretty_print=False)
    kinds = ("numeric" if dtype.kind in "if" else "string" for dtype in frame.dtypes)
    attributes = "".join(map("@attribute {} {}\n".format, frame, kinds))
    lines = frame.to_csv(index=False, header=False)
    Path("flows.arff").write_text(f"@relation flows\n{attributes}@data\n{lines}")
    rng = np.random.default_rng(0)
    ends = {"ts": 1.7e9 + np.arange(rows) / 10, "id.resp_p": rng.integers(1, 1024, rows)}
    for name, network in (("id.orig_h", "10.0.0."), ("id.resp_h", "203.0.113.")):
        ends[name] = np.char.add(network, rng.integers(1, 250, rows).astype(str))
    log = frame.assign(**ends).to_csv(sep="\t", index=False)
    Path("conn.log").write_text(f"#separator \\x09\n#fields\t{log}")
    suffixes = ("csv", "csv.gz", "parquet", "jsonl", "xml", "arff")
    return [*(f"flows.{suffix}" for suffix in suffixes), "conn.log"]
