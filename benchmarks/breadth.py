"""Every entry point, interface and method, on tables of many shapes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

import mlflow
import pandas as pd
import requests

import ids_mlflow
from benchmarks import generate
from benchmarks.harness import best_of, command, duration, launch, table
from ids_mlflow._utils import cache
from ids_mlflow.imaging import METHODS

# Rows, numeric columns, classes, and the categories of a further column.
SHAPES = {
    "small": (1000, 10, 2, 0),
    "varied": (20_000, 30, 40, 5000),
    "wide": (10_000, 1000, 5, 0),
    "long": (3_000_000, 20, 8, 200),
}
_MAX_FOREST_ROWS = 100_000


def flows(shape):
    return generate.table(Path(f"{shape}.csv").absolute(), *SHAPES[shape])


def head(path, rows):
    with path.open() as lines:
        Path("head.csv").write_text("".join(islice(lines, rows + 1)))
    return Path("head.csv").absolute()


def shapes():
    columns = {}
    for shape, size in SHAPES.items():
        data = flows(shape)
        found = dict(zip(("Rows", "Columns", "Classes", "Categories"), size, strict=True))
        found = {name: f"{count:,}" for name, count in found.items()}
        for stage in ("preprocess", "imaging", "train"):
            cache.clear()
            timing, run = command(stage, data=data)
            found[f"`{stage}`"] = duration(timing.seconds)
        metrics, model = run.data.metrics, run.info.run_id
        found["of it, the epochs"] = duration(metrics["seconds/training"])
        found["its peak memory"] = f"{timing.gigabytes:.1f} GB"
        for stage in ("evaluate", "calibrate", "predict"):
            found[f"`{stage}`"] = duration(command(stage, model=model, data=data)[0].seconds)
        explained = command("predict", model=model, data=head(data, 1000), explain=True)[0]
        found["`predict --explain`, 1,000 rows"] = duration(explained.seconds)
        found["Test accuracy"] = f"{metrics['test_accuracy']:.2%}"
        if size[0] <= _MAX_FOREST_ROWS:
            forest = ids_mlflow.train(data=data, method="forest").metrics["test_accuracy"]
            found["The random forest's"] = f"{forest:.2%}"
        columns[shape] = found
    frame = pd.DataFrame(columns, list(columns["small"])).fillna("not run")
    return table([["", *frame], *frame.itertuples()])


def interfaces():
    data = flows("small")
    model = ids_mlflow.train(data=data).run_id  # which also loads the libraries here
    work = {
        "preprocess": {"data": data},
        "imaging": {"data": data},
        "train": {"data": data},
        "compare": {"data": data, "methods": "gabor,forest", "seeds": 1},
        "sweep": {"data": data, "trials": 5},
        "evaluate": {"model": model, "data": data},
        "predict": {"model": model, "data": data, "output": Path("scored.csv").absolute()},
        "calibrate": {"model": model, "data": data},
        "register": {"name": "ids", "run": model},
    }

    def call(entry_point, **given):
        getattr(ids_mlflow, entry_point)(**given)

    rows = [["Entry point", "`mlflow run`", "`ids-mlflow`", "Python, libraries loaded"]]
    for name, given in work.items():
        times = []
        for way in (launch, command, call):
            cache.clear()
            os.environ["IDS_MLFLOW_STORAGE"] = f"sqlite:///{Path.cwd()}/{way.__name__}.db"
            times.append(best_of(1, partial(way, name, **given)))
        rows.append([f"`{name}`", *map(duration, times)])
    del os.environ["IDS_MLFLOW_STORAGE"]
    return table(rows)


def methods():
    wide = flows("wide")
    ids_mlflow.train(epochs=1)  # loads the libraries
    tables = [
        ({"dataset": "nsl-kdd", "split": "random"}, mlflow.data.from_flows(dataset="nsl-kdd").df),
        ({"data": wide, "epochs": 1}, pd.read_csv(wide)),
    ]
    titles = ["NSL-KDD: fit", "training", "flows/s", "wide: fit", "one epoch", "flows/s"]
    rows = [["`method`", *titles]]
    for method in METHODS:
        figures = []
        for given, frame in tables:
            result = ids_mlflow.train(method=method, **given)
            scoring = best_of(2, partial(mlflow.pyfunc.load_model(result.model_uri).predict, frame))
            figures += [
                *(duration(result.metrics[f"seconds/{part}"]) for part in ("imaging", "training")),
                f"{round(len(frame) / scoring, -2):,.0f}",
            ]
        rows.append([f"`{method}`", *figures])
    return table(rows)


def serving():
    rows = [["Table", "Flows", "Loaded model", "Served, CSV", "Served, JSON"]]
    for shape in ("varied", "wide"):
        data = flows(shape)
        uri = ids_mlflow.train(data=data, epochs=1).model_uri
        model, whole = mlflow.pyfunc.load_model(uri), pd.read_csv(data)
        with served(uri) as post:
            for count in (1, 100, 10_000):
                frame = whole[:count]
                records = json.dumps({"dataframe_split": frame.to_dict("split", index=False)})
                ways = (
                    partial(model.predict, frame),
                    partial(post, frame.to_csv(index=False), "text/csv"),
                    partial(post, records, "application/json"),
                )
                times = (best_of(2 if count > 100 else 10, way) for way in ways)
                rows.append([shape, f"{count:,}", *map(duration, times)])
    return table(rows)


@contextmanager
def served(uri):
    """A function that posts to `mlflow models serve`, which runs on loopback meanwhile."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"models serve --env-manager local --host 127.0.0.1 --port {port} -m {uri}"
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", *options.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def post(body, kind):
        url = f"http://127.0.0.1:{port}/invocations"
        requests.post(url, body, headers={"Content-Type": kind}).raise_for_status()

    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.5)
        yield post
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
