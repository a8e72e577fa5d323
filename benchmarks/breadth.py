"""Every entry point, interface, format and classifier, on tables of many shapes and sizes."""

import os
import shutil
import sys
import threading
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

import ids_mlflow
from benchmarks import generate
from benchmarks.harness import (
    CIC_SAMPLE,
    IDS,
    ROOT,
    best_of,
    command,
    data,
    duration,
    launch,
    table,
    timed,
)
from ids_mlflow._utils import cache
from ids_mlflow.tracking.store import client

# Rows, numeric columns, classes, and the categories of a further column.
SHAPES = {
    "small": (1000, 10, 2, 0),
    "varied": (20_000, 30, 40, 5000),
    "wide": (10_000, 1000, 5, 0),
}
GROWTH = (30_000, 300_000)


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
        timing, run = command("train", data=data)
        found["`train`"] = duration(timing.seconds)
        metrics, model = run.data.metrics, run.info.run_id
        found["of it, the epochs"] = duration(metrics["seconds/training"])
        found["its peak memory"] = f"{timing.gigabytes:.1f} GB"
        for stage in ("evaluate", "calibrate", "predict"):
            found[f"`{stage}`"] = duration(command(stage, model=model, data=data)[0].seconds)
        explained = command("predict", model=model, data=head(data, 1000), explain=True)[0]
        found["`predict --explain`, 1,000 rows"] = duration(explained.seconds)
        found["Test accuracy"] = f"{metrics['test_accuracy']:.2%}"
        columns[shape] = found
    frame = pd.DataFrame(columns)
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


def growth():
    """Each job is a whole process, from an empty cache."""
    estimator = (
        "import ids_mlflow, pandas; f = pandas.read_csv('flows.csv'); y = f.pop('label'); "
        "ids_mlflow.IdsClassifier().fit(f, y).predict(f)"
    )
    plugin = "ids_example.methods:DistanceMatrix"
    os.environ["PYTHONPATH"] += os.pathsep + str(ROOT / "examples")
    rows = {}
    for count in GROWTH:
        jobs = [f"preprocess --data {path}" for path in generate.formats(count)]
        trainings = [f"--method {name}" for name in ("gabor", "boosting", "forest", "mlp", plugin)]
        trainings += ["--method ensemble --false-alarm-rate 0.01", "--task anomaly"]
        jobs += [f"train --data flows.csv {options}" for options in trainings]
        jobs.append("train --data conn.log --method boosting --context 60,900")
        jobs.append("compare --data flows.csv --methods gabor,boosting --seeds 1")
        commands = {f"`{job}`": [*IDS, *job.split()] for job in jobs}
        commands["`IdsClassifier`, fit and predict"] = [sys.executable, "-c", estimator]
        for name, words in commands.items():
            cache.clear()
            timing = timed(*words)
            rows.setdefault(name, []).append(f"{timing.seconds:.1f} s, {timing.gigabytes:.2f} GB")
    header = ["", *(f"{count:,} rows" for count in GROWTH)]
    return table([header, *([name, *cells] for name, cells in rows.items())])


def memory_over_trials():
    shutil.copy(data(CIC_SAMPLE), "flows.csv.gz")
    resident, done = {}, threading.Event()

    def watch():
        while not done.wait(1):
            trials = len(store.search_runs(["0"], "run_name LIKE 'trial%'"))
            resident[trials] = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf(
                "SC_PAGE_SIZE"
            )

    store = client()
    threading.Thread(target=watch, daemon=True).start()
    ids_mlflow.sweep(data="flows.csv.gz", trials=101, epochs=1, min_steps=10, max_rows=2000)
    done.set()
    marks = [max(trials for trials in resident if trials <= mark) for mark in (10, 50, 100)]
    return (
        "Resident memory of a sweep's worker: "
        + ", ".join(f"{resident[n] / 1e9:.2f} GB at trial {n}" for n in marks)
        + "."
    )
