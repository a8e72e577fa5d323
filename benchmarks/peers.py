"""Us and a peer, one after the other, on the same work."""

import json
import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd

import ids_mlflow
from benchmarks import generate, plain
from benchmarks.harness import (
    IDS,
    ROOT,
    best_of,
    data,
    duration,
    launch,
    table,
    timed,
)
from ids_mlflow._utils import cache
from ids_mlflow.imaging import IGTD, DeepInsight, Gabor
from ids_mlflow.preprocessing.balance import balance, edited_neighbours
from ids_mlflow.workflows.stages import first_stages

PAPER_ACCURACY = 0.9936
SIDE_BY_SIDE = ["Work", "Peer", "Peer's time", "Ours", "Ratio"]
PEER_PACKAGES = "TINTOlib==1.3.1 pyDeepInsight==0.2.3 opencv-python-headless grad-cam torchcam"


def peer(*arguments):
    timing = timed(sys.executable, "-m", "benchmarks.plain", *arguments)
    return timing, json.loads(timing.output.splitlines()[-1])


def beside(work, name, theirs, ours, finished=True):
    """A peer that was stopped short of the goal would have taken longer still."""
    over = "" if finished else "over "
    return [work, name, over + duration(theirs), duration(ours), f"{over}{theirs / ours:.1f}x"]


def pipeline():
    theirs, found = peer("pipeline", PAPER_ACCURACY)
    name = f"the plain pipeline, {found['accuracy']:.2%} after epoch {found['epochs']}"
    rows = [SIDE_BY_SIDE]
    for title, given in (("`epochs=1`", {"epochs": 1}), ("defaults", {})):
        cache.clear()
        ours, run = launch("train", dataset="nsl-kdd", split="random", **given)
        work = f"`mlflow run` with {title}, {run.data.metrics['test_accuracy']:.2%}"
        rows.append(
            beside(work, name, theirs.seconds, ours.seconds, found["accuracy"] >= PAPER_ACCURACY)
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
        uv = [sys.executable, "-m", "uv"]
        timed(*uv, "venv", "--python", sys.executable, environment)
        timed(*uv, "pip", "install", "--python", environment, *PEER_PACKAGES.split())
    X = np.ascontiguousarray(plain.min_max(plain.read_nsl_kdd()[0]), np.float32)
    np.save("rows.npy", X)
    done = timed(environment / "bin/python", "-P", ROOT / "benchmarks/imaging_peers.py", "rows.npy")
    theirs = json.loads(done.output.splitlines()[-1])

    def row(work, name, their_seconds, imager, rows):
        ours = best_of(3, lambda: imager.fit_transform(rows))
        return beside(f"{work}, {len(rows):,} rows", name, their_seconds, ours)

    def loop(kernels):
        return best_of(3, lambda: plain.images_one_by_one(X, plain.layout(X), kernels))

    fitted = DeepInsight().fit(X)
    placing = [
        best_of(3, work)
        for work in (lambda: plain.images_one_by_one(X, fitted, []), lambda: fitted.transform(X))
    ]
    return table(
        [
            SIDE_BY_SIDE,
            row("DeepInsight", "pyDeepInsight", theirs["pyDeepInsight"], DeepInsight(), X),
            row("DeepInsight", "`KernelPCA` and a loop", loop([]), DeepInsight(), X),
            beside("The same without the fit", "the loop", *placing),
            row("DeepInsight", "TINTOlib", theirs["TINTOlib DeepInsight"], DeepInsight(), X[:2000]),
            row("Gabor, two kernels", "`KernelPCA` and cv2 calls", loop(plain.bank()), Gabor(), X),
            row("IGTD", "TINTOlib", theirs["TINTOlib IGTD"], IGTD(), X[:2000]),
        ]
    )


def training():
    from ids_mlflow.classifiers.base import Training
    from ids_mlflow.classifiers.cnn.loop import train_network

    like_the_peer = {"network": "conv3", "planes": False}
    stages = first_stages({"dataset": "nsl-kdd", "split": "random", **like_the_peer}).with_imager()
    prepared, imager = stages.prepared, stages.imager
    train, val = (
        (imager.transform(prepared.features(part.rows)), part.y)
        for part in (prepared.balanced, prepared.val)
    )
    rows = [SIDE_BY_SIDE]
    for count in (1, 10):
        epochs, settings = [], replace(stages.settings, epochs=count)
        task = Training(prepared, prepared.balanced, settings, on_epoch=epochs.append)
        ours = best_of(1, partial(train_network, task, imager.transform))
        goal = max(epoch.metrics["val_accuracy"] for epoch in epochs)
        start = time.perf_counter()
        found = plain.fit_until(plain.network(imager.shape_), train, val, goal, 15)
        theirs = time.perf_counter() - start
        work = f"To {goal:.2%} on validation rows, ours with `epochs={count}`"
        name = f"`fit`, {found['accuracy']:.2%} after epoch {found['epochs']}"
        rows.append(beside(work, name, theirs, ours, found["accuracy"] >= goal))
    return table(rows)


def scoring():
    import onnxruntime

    from ids_mlflow.classifiers.cnn.backend import keras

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
    litert = best_of(3, lambda: model.get_raw_model().classifier.network(images))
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
