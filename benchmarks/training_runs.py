"""Whole training commands: the main job, large tables, and a long sweep's memory."""

import os
import shutil
import sys
import threading
from pathlib import Path
from statistics import median

import pandas as pd

import ids_mlflow
from benchmarks import generate
from benchmarks.harness import (
    CIC_SAMPLE,
    IDS,
    best_of,
    command,
    data,
    launch,
    table,
    timed,
)
from ids_mlflow._utils import cache
from ids_mlflow.tracking.store import client
from ids_mlflow.workflows.stages import first_stages


def main_job():
    rows = [
        [
            "`mlflow run . -e train`",
            "Seeds",
            "Time",
            "Peak memory",
            "Tracking and figures",
            "Test accuracy",
            "Macro-F1",
        ]
    ]
    for dataset, seeds in (("nsl-kdd", 3), ("kdd99", 3), ("demo", 1)):
        given = {} if dataset == "demo" else {"dataset": dataset, "split": "random"}
        runs = []
        for seed in range(seeds):
            cache.clear()
            timing, run = launch("train", **given, seed=seed)
            runs.append({"time": timing.seconds, "memory": timing.gigabytes, **run.data.metrics})
        mean = pd.DataFrame(runs).mean()
        rows.append(
            [
                f"`{' '.join(f'-P {k}={v}' for k, v in given.items())}`" if given else "the demo",
                seeds,
                f"{mean['time']:.1f} s",
                f"{mean['memory']:.2f} GB",
                f"{mean['seconds/tracking'] / mean['time']:.0%}",
                f"{mean['test_accuracy']:.2%}",
                f"{mean['test_macro_f1']:.3f}",
            ]
        )
    hide = "import importlib.metadata as m; e = m.entry_points; m.entry_points = lambda **k: m.EntryPoints(p for p in e(**k) if not p.value.startswith({!r})); import mlflow"  # noqa: E501
    pairs = [
        [timed(sys.executable, "-c", hide.format(name)).seconds for name in ("none", "ids_mlflow")]
        for _ in range(7)
    ]
    help_seconds = median(timed(*IDS, "train", "--help").seconds for _ in range(3))
    return (
        f"{table(rows)}\n\n`ids-mlflow train --help` takes {help_seconds:.1f} s. "
        "The plugins change the time of "
        f"`import mlflow` by {median(a / b for a, b in pairs) - 1:+.0%} (median of 7 pairs)."
    )


def scale():
    rows = [
        [
            "Rows",
            "CSV",
            "`train`",
            "Peak memory",
            "Reading",
            "pandas, reading only",
            "Preprocessing",
            "Training",
            "Test accuracy",
            "Stages from the cache",
        ]
    ]
    for count in (1_600_000, 16_000_000):
        path = generate.cic_2018(Path("flows.csv"), count)
        timing, run = command("train", data=path)
        found = run.data.metrics
        cached = best_of(1, lambda path=path: first_stages({"data": str(path)}).with_imager())
        pandas = best_of(1, lambda path=path: sum(map(len, pd.read_csv(path, chunksize=200_000))))
        seconds = [
            f"{s:.0f} s"
            for s in (
                found["seconds/reading"],
                pandas,
                found["seconds/preprocessing"],
                found["seconds/training"],
            )
        ]
        rows.append(
            [
                f"{count:,}",
                f"{path.stat().st_size / 1e9:.1f} GB",
                f"{timing.seconds:.0f} s",
                f"{timing.gigabytes:.1f} GB",
                *seconds,
                f"{found['test_accuracy']:.2%}",
                f"{cached:.1f} s",
            ]
        )
        cache.clear()
    return table(rows)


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
