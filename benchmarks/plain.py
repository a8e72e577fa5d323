"""The usual way, with pandas, imbalanced-learn, cv2 and Keras.

They borrow our feature layout and our network's layer sizes, and nothing else.
Run as `python -m benchmarks.plain <function> <arguments>`; each prints one line of JSON.
"""

import json
import math
import sys
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd

from benchmarks.harness import data
from ids_mlflow.imaging import DeepInsight
from ids_mlflow.schema.layout import layout_named

KDD = layout_named("kdd")


def read_nsl_kdd():
    frame = pd.read_csv(
        data("nsl-kdd/KDDTrain+.txt.gz"), names=[*KDD.features, "label", "difficulty"]
    )
    X = pd.get_dummies(frame[list(KDD.features)]).astype(float)
    return X.to_numpy(), pd.factorize(frame["label"].map(KDD.families.exact))[0]


def min_max(X):
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-9)


def bank(size=3, wavelength=4, orientation=0, aspect_ratio=1, sigma=0.5, phase=0, count=2):
    angles = np.radians(orientation + 180 * np.arange(count) / count)
    return [
        cv2.getGaborKernel((size, size), sigma, a, wavelength, aspect_ratio, np.radians(phase))
        for a in angles
    ]


def layout(X):
    """DeepInsight's fit with scikit-learn, and a pixel per feature."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist
    from sklearn.decomposition import KernelPCA

    side = math.ceil(math.sqrt(X.shape[1]))
    places = min_max(KernelPCA(2, kernel="rbf").fit_transform(X.T)) * (side - 1)
    pixels = linear_sum_assignment(cdist(places, list(np.ndindex(side, side))))[1]
    return SimpleNamespace(shape_=(side, side), pixel_=pixels)


def images_one_by_one(X, layout, kernels):
    side, images = layout.shape_[0], []
    for row in X:
        image = np.zeros(side * side, np.float32)
        image[layout.pixel_] = row
        image = image.reshape(side, side)
        images.append(
            np.dstack([cv2.filter2D(image, -1, kernel) for kernel in kernels]) if kernels else image
        )
    return np.array(images)


def network(shape, optimizer="adam", stride=2, dropout=0.0):
    import keras
    from keras.layers import Conv2D, Dense, Dropout, Flatten

    def then():
        return [Dropout(dropout)] if dropout else []

    def conv(stride):
        return Conv2D(16, 3, stride, "same", activation="relu")

    layers = [conv(stride), conv(stride), *then(), conv(1), *then(), Flatten()]
    layers += [Dense(128, "relu"), *then(), Dense(64, "relu"), *then(), Dense(5, "softmax")]
    model = keras.Sequential([keras.Input(shape), *layers])
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def fit_until(model, train, val, goal, most_epochs):
    """Keras's defaults, an epoch at a time."""
    for epoch in range(1, most_epochs + 1):  # noqa: B007
        accuracy = model.fit(*train, validation_data=val, verbose=0).history["val_accuracy"][0]
        if accuracy >= goal:
            break
    return {"epochs": epoch, "accuracy": accuracy}


def pipeline(goal):
    """Siddiqi and Pak's steps in their order: balance, image, split, train, log."""
    import mlflow
    from imblearn.combine import SMOTEENN
    from sklearn.model_selection import train_test_split

    X, y = read_nsl_kdd()
    X, y = SMOTEENN(random_state=0).fit_resample(min_max(X), y)
    images = images_one_by_one(X, DeepInsight().fit(X), bank(count=1))
    train_x, test_x, train_y, test_y = train_test_split(images, y, test_size=0.2, random_state=0)
    model = network(images.shape[1:], stride=1, dropout=0.2)
    found = fit_until(model, (train_x, train_y), (test_x, test_y), float(goal), 10)
    with mlflow.start_run():
        mlflow.keras.log_model(model, name="model", pip_requirements=["keras"])
    return found


def score(model_folder, path):
    """CSV to CSV with pandas, a cv2 call per image and `model.predict`."""
    from pathlib import Path

    import keras

    from ids_mlflow.detection.storage import load_detector

    ours = load_detector(Path(model_folder))
    encoder, model = ours.encoder, keras.saving.load_model(f"{model_folder}/network.keras")
    start = time.perf_counter()
    frame = pd.read_csv(path)
    numbers = frame[encoder.names_].fillna(0).to_numpy().clip(encoder.low_, encoder.high_)
    X = ((np.sign(numbers) * np.log1p(np.abs(numbers)) - encoder.centre_) * encoder.gain_).clip(
        -12, 12
    )
    imager, planes = (
        ours.classifier.imager,
        ours.classifier.planes.transform(X[:, encoder.column_of_]),
    )
    images = np.concatenate(
        [images_one_by_one(p, imager, list(imager.kernels_)) for p in planes], -1
    )
    said = np.array(ours.classes)[model.predict(images, verbose=0).argmax(axis=1)]
    pd.DataFrame({"prediction": said}).to_csv("plain.csv", index=False)
    return {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
