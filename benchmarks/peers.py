"""Us and a peer, one after the other, on the same work."""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import fmean, median

import mlflow
import pandas as pd

import ids_mlflow
from benchmarks import generate, plain
from benchmarks.harness import (
    best_of,
    command,
    data,
    duration,
    launch,
    scratch,
    served,
    table,
    timed,
)
from ids_mlflow._utils import cache
from ids_mlflow.imaging import Gabor
from ids_mlflow.preprocessing.balance import balance

NSL_KDD = "nsl-kdd/KDDTrain+.txt.gz"
PAPER_ACCURACY = 0.9936
REPEATS = 3


def peer(*arguments):
    timing = timed(sys.executable, "-m", "benchmarks.plain", *arguments)
    return timing, json.loads(timing.output.splitlines()[-1])


def costs(timings):
    seconds = median(timing.seconds for timing in timings)
    return seconds, [duration(seconds), f"{max(timing.gigabytes for timing in timings):.2f} GB"]


def our_run(way, method, seed):
    timing, run = way("train", dataset="nsl-kdd", split="random", method=method, seed=seed)
    return timing, run.data.metrics["test_accuracy"]


def their_run(script, *arguments):
    timing, found = peer(script, data(NSL_KDD), *arguments)
    return timing, found["accuracy"]


def compared_runs(ways, repeats):
    """In turns, each with a new store and an empty cache. The first is the yardstick."""
    runs = {name: [] for name in ways}
    for seed in range(repeats):
        for name, way in ways.items():
            with scratch():
                runs[name].append(way(seed))
    rows, times = [["", "Time", "Peak memory", "Times the first", "Test accuracy"]], []
    for name, own in runs.items():
        timings, accuracies = zip(*own, strict=True)
        seconds, cells = costs(timings)
        times.append(seconds)
        rows.append([name, *cells, f"{seconds / times[0]:.2f}", f"{fmean(accuracies):.2%}"])
    return table(rows)


def whole_runs():
    ways = {
        "LightGBM script": lambda _: their_run("lightgbm_run"),
        "`ids-mlflow train --method boosting`": partial(our_run, command, "boosting"),
        "`ids-mlflow train`, the default CNN": partial(our_run, command, "gabor"),
        "The same by `mlflow run`": partial(our_run, launch, "gabor"),
        "The same network in a Keras script": lambda _: their_run("keras_run"),
    }
    return compared_runs(ways, REPEATS)


def paper_pipeline():
    ways = {
        "`ids-mlflow train`": partial(our_run, command, "gabor"),
        "The paper's pipeline": lambda _: their_run("paper_run", PAPER_ACCURACY),
    }
    return compared_runs(ways, 1)


def stages():
    from imblearn.combine import SMOTEENN

    frame, y = plain.read_nsl_kdd(data(NSL_KDD))
    X = plain.min_max(plain.one_hot(frame))
    few, few_y = X[:30_000], y[:30_000]
    work = {
        f"Gabor images of {len(X):,} rows; scikit-learn and SciPy on whole arrays": (
            best_of(3, lambda: plain.gabor_images(X)),
            best_of(3, lambda: Gabor().fit_transform(X)),
        ),
        f"SMOTE-ENN of {len(few):,} rows; imbalanced-learn": (
            best_of(1, lambda: SMOTEENN(random_state=0).fit_resample(few, few_y)),
            best_of(1, lambda: balance(few_y, few.__getitem__, "smote-enn", 10**7, 0)),
        ),
    }
    rows = [[name, duration(a), duration(b), f"{a / b:.1f}x"] for name, (a, b) in work.items()]
    return table([["Work; peer", "Peer", "Ours", "Speed"], *rows])


def scoring():
    small = generate.cic_2018(Path("small.csv"), 100_000)
    large = generate.cic_2018(Path("large.csv"), 2_000_000, seed=1)
    row = pd.read_csv(large, nrows=1).drop(columns=["Timestamp", "Label"])
    request = json.dumps({"dataframe_split": row.to_dict("split", index=False)})
    ways = {
        "XGBoost script": (peer("xgboost_model", small)[1], partial(peer, "xgboost_scores", large))
    }
    for method in ("gabor", "boosting"):
        uri = ids_mlflow.train(data=small, method=method).model_uri
        ways[f"`{method}`"] = uri, partial(command, "predict", model=uri, data=large)
    turns = [{name: way()[0] for name, (_, way) in ways.items()} for _ in range(REPEATS)]
    rows = [["", "2 million flows", "Peak memory", "One flow, loaded model", "Served requests/s"]]
    for name, (uri, _) in ways.items():
        predict = partial(mlflow.pyfunc.load_model(uri).predict, row)
        one = median(best_of(1, predict) for _ in range(300))
        with served(uri) as post:
            answer = median(best_of(1, partial(post, request)) for _ in range(500))
        bulk = costs([turn[name] for turn in turns])[1]
        rows.append([name, *bulk, f"{1000 * one:.2f} ms", f"{1 / answer:.0f}"])
    return table(rows)


def large_tables():
    tables = {
        "3 million rows of 21 columns": lambda path: generate.table(path, 3_000_000, 20, 8, 200),
        "16 million rows of 80 columns": lambda path: generate.cic_2018(path, 16_000_000),
    }
    rows = [["", "", "Time", "Peak memory", "Test accuracy"]]
    for name, make in tables.items():
        path = make(Path("flows.csv"))
        timing, run = command("train", data=path)
        cache.clear()
        accuracy = run.data.metrics["test_accuracy"]
        rows.append([name, "`ids-mlflow train`", *costs([timing])[1], f"{accuracy:.3%}"])
        timing, found = peer("lightgbm_until", path, accuracy)
        title = f"LightGBM, {found['rounds']} rounds"
        rows.append(["", title, *costs([timing])[1], f"{found['accuracy']:.3%}"])
    return table(rows)
