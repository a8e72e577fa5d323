"""Writes the tables of docs/performance.md: `python -m benchmarks.performance [part ...]`.

Run it on an idle machine.
"""

import json
import os
import platform
import re
import shutil
import sys
import time
from functools import partial
from pathlib import Path
from statistics import fmean, median

import mlflow
import numpy as np
import pandas as pd

import ids_mlflow
from benchmarks import generate, plain
from benchmarks.harness import (
    CIC_SAMPLE,
    IDS,
    ROOT,
    best_of,
    data,
    launch,
    main,
    run_in,
    table,
    timed,
)
from ids_mlflow import cache
from ids_mlflow.imaging import IGTD, DeepInsight, Gabor
from ids_mlflow.preprocessing.balance import balance, edited_neighbours
from ids_mlflow.workflows.stages import first_stages

PAPER_ACCURACY = 0.9936
SIDE_BY_SIDE = ["Work", "Peer", "Peer's time", "Ours", "Ratio"]


def peer(*arguments):
    timing = timed(sys.executable, "-m", "benchmarks.plain", *arguments)
    return timing, json.loads(timing.output.splitlines()[-1])


def beside(work, name, theirs, ours):
    def shown(seconds):
        return (
            f"{seconds:.3g} s"
            if 0.1 <= seconds < 1000
            else f"{seconds:,.0f} s"
            if seconds > 1
            else f"{1000 * seconds:.3g} ms"
        )

    return [work, name, shown(theirs), shown(ours), f"{theirs / ours:.1f}x"]


def hardware():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()}, "
        f"{memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, "
        "the versions of `constraints.txt`."
    )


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


def pipeline():
    theirs, found = peer("pipeline", PAPER_ACCURACY)
    rows = [SIDE_BY_SIDE]
    for epochs in (1, 10):
        cache.clear()
        ours = timed(*IDS, "train", "--dataset", "nsl-kdd", "--split", "random", "--epochs", epochs)
        accuracy = run_in(ours).data.metrics["test_accuracy"]
        work = f"Raw NSL-KDD to a logged model; ours with `epochs={epochs}`, {accuracy:.2%}"
        rows.append(
            beside(
                work,
                f"the plain pipeline, {found['accuracy']:.2%} after epoch {found['epochs']}",
                theirs.seconds,
                ours.seconds,
            )
        )

    return table(rows)


def balancing():
    from imblearn.combine import SMOTEENN
    from imblearn.over_sampling import SMOTE

    def our_smote_enn(X, y):
        X = X.astype(np.float32)
        return best_of(1, lambda: balance(y, X.__getitem__, "smote-enn", 10**7, 0))

    X, y = plain.read_nsl_kdd()
    X, default = plain.min_max(X), SMOTEENN(random_state=0)
    theirs = best_of(1, partial(default.fit_resample, X, y))
    rows = [
        SIDE_BY_SIDE,
        beside(
            "SMOTE-ENN, all of KDDTrain+",
            "imbalanced-learn's defaults",
            theirs,
            our_smote_enn(X, y),
        ),
    ]
    kept = edited_neighbours(*SMOTE(random_state=0).fit_resample(X, y))
    differing = len(np.setxor1d(kept, default.enn_.sample_indices_))

    prepared = first_stages({"data": str(data("cic-ids-2017/cicids2017_sample.csv.gz"))}).prepared
    X, y = prepared.features(prepared.train.rows), prepared.train.y
    dense = best_of(
        1, lambda: SMOTEENN(smote=SMOTE(k_neighbors=3, random_state=0)).fit_resample(X, y)
    )
    work = f"SMOTE-ENN, {len(X):,} dense CIC rows"
    rows.append(beside(work, "imbalanced-learn's search", dense, our_smote_enn(X, y)))
    return (
        f"{table(rows)}\n\nGiven the same SMOTE output on KDDTrain+, our ENN keeps "
        f"{len(kept):,} rows, and the two differ in {differing}."
    )


def imaging():
    environment = Path(os.environ.get("IDS_MLFLOW_PEERS", "peers"))
    if not environment.exists():
        timed("uv", "venv", "--python", sys.executable, environment)
        timed(
            "uv",
            "pip",
            "install",
            "--python",
            environment,
            "TINTOlib==1.3.1",
            "pyDeepInsight==0.2.3",
            "opencv-python-headless",
            "grad-cam",
            "torchcam",
        )
    X = plain.min_max(plain.read_nsl_kdd()[0]).astype(np.float32)
    np.save("rows.npy", X)
    script = ROOT / "benchmarks/imaging_peers.py"
    theirs = json.loads(
        timed(environment / "bin/python", "-P", script, "rows.npy").output.splitlines()[-1]
    )

    def ours(imager, rows):
        return best_of(3, lambda: imager.fit_transform(rows))

    def loop(kernels):
        return best_of(1, lambda: plain.images_one_by_one(X, DeepInsight().fit(X), kernels))

    whole, few = f"{len(X):,} rows", X[:2000]
    return table(
        [
            SIDE_BY_SIDE,
            beside(
                f"DeepInsight, {whole}",
                "pyDeepInsight",
                theirs["pyDeepInsight"],
                ours(DeepInsight(), X),
            ),
            beside(
                f"DeepInsight, {whole}",
                "a plain loop, with our fit",
                loop([]),
                ours(DeepInsight(), X),
            ),
            beside(
                "DeepInsight, 2,000 rows",
                "TINTOlib",
                theirs["TINTOlib DeepInsight"],
                ours(DeepInsight(), few),
            ),
            beside(
                f"Gabor, two kernels, {whole}",
                "a cv2 call per image, with our fit",
                loop(plain.bank()),
                ours(Gabor(), X),
            ),
            beside("IGTD, 2,000 rows", "TINTOlib", theirs["TINTOlib IGTD"], ours(IGTD(), few)),
        ]
    )


def training():
    from ids_mlflow.networks.training import train_network

    stages = first_stages({"dataset": "nsl-kdd", "split": "random", "epochs": 4}).with_imager()
    prepared, epochs = stages.prepared, []
    ours = best_of(
        1, lambda: train_network(prepared, stages.imager, stages.settings, epochs.append)
    )
    goal = max(epoch.metrics["val_accuracy"] for epoch in epochs)
    train, val = (
        (stages.imager.transform(prepared.features(p.rows)), p.y)
        for p in (prepared.balanced, prepared.val)
    )
    start = time.perf_counter()
    found = plain.fit_until(plain.network(train[0].shape[1:]), train, val, goal, 10)
    name = f"`fit` with Keras's defaults, {found['accuracy']:.2%} after epoch {found['epochs']}"
    return table(
        [
            SIDE_BY_SIDE,
            beside(
                f"The same network and images to {goal:.2%} on validation (`epochs=4`)",
                name,
                time.perf_counter() - start,
                ours,
            ),
        ]
    )


def sweep():
    ours, parent = launch("sweep", config="sweeps/gabor.yaml", dataset="nsl-kdd", workers=2)
    theirs, found = peer("sweep", 30)
    again = [
        ids_mlflow.train(dataset="nsl-kdd", seed=seed, **found["settings"]).metrics
        for seed in (1, 2)
    ]
    scores = parent.data.metrics
    states = pd.read_csv(
        mlflow.artifacts.download_artifacts(run_id=parent.info.run_id, artifact_path="trials.csv")
    )["state"]
    row = beside(
        "30 Gabor trials on NSL-KDD; ours with `workers=2`, its final and its winner",
        "a plain Optuna loop",
        theirs.seconds,
        ours.seconds,
    )
    return (
        f"{table([SIDE_BY_SIDE, row])}\n\nOurs pruned {(states == 'pruned').sum()} trials. "
        "Validation macro-F1 when trained in full, "
        f"as the mean of seeds 1 and 2: our winner {scores['final/winner_macro_f1']:.4f}, "
        "the plain loop's winner "
        f"{fmean(m['val_macro_f1'] for m in again):.4f}, "
        f"the defaults {scores['final/defaults_macro_f1']:.4f}. "
        f"The plain loop's best single trial had {found['best']:.4f}."
    )


def scoring():
    import onnxruntime

    from ids_mlflow.networks.backend import keras

    uri = ids_mlflow.train(data=data("cse-cic-ids2018/ids2018_sample.csv")).model_uri
    folder = Path(mlflow.artifacts.download_artifacts(uri), "data/detector")
    large, small = (
        generate.cic_2018(Path("large.csv"), 16_000_000),
        generate.cic_2018(Path("small.csv"), 400_000),
    )
    ours = {path: timed(*IDS, "predict", "--model", uri, "--data", path) for path in (large, small)}
    their_seconds = peer("score", folder, small)[1]["seconds"]
    alike = (
        pd.read_csv("plain.csv")["prediction"] == pd.read_csv("predictions.csv")["prediction"]
    ).mean()
    our_seconds = ids_mlflow.predict(model=uri, data=small).metrics["seconds/scoring"]

    model, network = (
        mlflow.pyfunc.load_model(uri),
        keras.saving.load_model(folder / "network.keras"),
    )
    row, images = (
        pd.read_csv(small, nrows=1),
        np.ones((20_000, *network.input_shape[1:]), np.float32),
    )
    one = [
        best_of(30, work)
        for work in (lambda: network.predict(images[:1], verbose=0), lambda: model.predict(row))
    ]
    # Without the pixel scaling, whose constants the exporter turns into inputs.
    bare = keras.Sequential([keras.Input(images.shape[1:]), *network.layers[1:]])
    bare(images[:1])
    bare.export("network.onnx", format="onnx", verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("network.onnx", options)
    name = session.get_inputs()[0].name
    onnx = best_of(3, lambda: [session.run(None, {name: batch}) for batch in np.split(images, 100)])
    litert = best_of(3, lambda: model.get_raw_model().network(images))
    rows = [
        SIDE_BY_SIDE,
        beside(
            "400,000 flows of 80 columns, CSV to CSV, start-up aside",
            "pandas, cv2 and `model.predict`",
            their_seconds,
            our_seconds,
        ),
        beside(
            "One raw flow through the loaded model", "`model.predict` on its finished image", *one
        ),
        beside(
            "The network alone, 20,000 images on one thread; ours is LiteRT",
            "ONNX Runtime",
            onnx,
            litert,
        ),
    ]
    return (
        f"{table(rows)}\n\nThe two scripts agree on {alike:.3%} of the flows. "
        "As a whole command, `ids-mlflow predict` scores "
        f"16 million flows in {ours[large].seconds:.1f} s ({16e6 / ours[large].seconds:,.0f} "
        "flows/s) within "
        f"{ours[large].gigabytes:.2f} GB, "
        f"and 400,000 in {ours[small].seconds:.1f} s within {ours[small].gigabytes:.2f} GB."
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
        timing = timed(*IDS, "train", "--data", path)
        found = run_in(timing).data.metrics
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


def shapes():
    rows = [
        [
            "Rows",
            "Columns",
            "Classes",
            "Categories",
            "`train`",
            "of it training",
            "Peak memory",
            "Test accuracy",
            "Random forest",
            "`predict`",
        ]
    ]
    for shape in ((1000, 10, 2, 0), (20_000, 30, 40, 5000), (10_000, 1000, 5, 0)):
        path = generate.table(Path("flows.csv"), *shape)
        timing = timed(*IDS, "train", "--data", path)
        run = run_in(timing)
        forest = ids_mlflow.train(data=path, method="forest").metrics["test_accuracy"]
        predict = timed(*IDS, "predict", "--model", run.info.run_id, "--data", path).seconds
        found = run.data.metrics
        figures = [
            f"{timing.seconds:.0f} s",
            f"{found['seconds/training']:.0f} s",
            f"{timing.gigabytes:.1f} GB",
        ]
        rows.append(
            [
                *(f"{n:,}" for n in shape),
                *figures,
                f"{found['test_accuracy']:.2%}",
                f"{forest:.2%}",
                f"{predict:.1f} s",
            ]
        )
    return table(rows)


def memory_over_trials():
    import threading

    from ids_mlflow.tracking.store import client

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


if __name__ == "__main__":
    main(
        "performance.md",
        [
            hardware,
            main_job,
            pipeline,
            balancing,
            imaging,
            training,
            sweep,
            memory_over_trials,
            scoring,
            scale,
            shapes,
        ],
    )
