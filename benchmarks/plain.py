"""The peers: what a competent user would write in our place.

Run as `python -m benchmarks.plain <function> <arguments>`; each prints one line of JSON. Each
imports only what it needs, since start-up counts. The networks borrow our imagers and layer sizes.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def read_nsl_kdd(path):
    """Distinct rows, and their families with the benign one as 0."""
    import yaml

    layout = Path(__file__).parents[1] / "ids_mlflow/schema/layouts/kdd.yaml"
    frame = pd.read_csv(path, header=None, engine="pyarrow").drop(columns=42).drop_duplicates()
    labels = frame.pop(41).map(yaml.safe_load(layout.read_text())["families"])
    return frame, pd.factorize(labels.replace("Normal", ""), sort=True)[0]


def one_hot(frame):
    return pd.get_dummies(frame).to_numpy(np.float32)


def min_max(X):
    return (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-9)


def split(X, y):
    from sklearn.model_selection import train_test_split

    return train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)


def log_run(flavor, model, y, predicted):
    import mlflow
    from sklearn.metrics import ConfusionMatrixDisplay

    found = {"accuracy": float(np.mean(predicted == y))}
    with mlflow.start_run():
        mlflow.log_metrics(found)
        mlflow.log_figure(ConfusionMatrixDisplay.from_predictions(y, predicted).figure_, "a.png")
        getattr(mlflow, flavor).log_model(model, name="model", pip_requirements=[flavor])
    return found


def lightgbm_run(path):
    from lightgbm import LGBMClassifier

    frame, y = read_nsl_kdd(path)
    train, test, train_y, test_y = split(frame.astype(dict.fromkeys((1, 2, 3), "category")), y)
    model = LGBMClassifier(reg_lambda=1, verbose=-1).fit(train, train_y)
    return log_run("lightgbm", model.booster_, test_y, model.predict(test))


def images_of(X, imager, planes):
    return np.concatenate([imager.transform(plane) for plane in planes.transform(X)], axis=-1)


def fitted_network(images, y, rate=0.004, widths=(128, 64), **options):
    """Our default network and schedule, by `fit` in its fastest form."""
    import keras
    from keras.layers import Conv2D, Dense, Flatten, Rescaling

    layers = [Rescaling(1 / images[:5000].std()), Conv2D(32, 3, 3, "same", activation="relu")]
    layers += [Flatten(), *(Dense(width, "relu") for width in widths), Dense(int(y.max()) + 1)]
    model, steps = keras.Sequential([keras.Input(images.shape[1:]), *layers]), len(y) // 256
    rates = keras.optimizers.schedules.CosineDecay(
        rate / 20, 9 * steps, warmup_target=rate, warmup_steps=steps
    )
    model.compile(
        keras.optimizers.AdamW(rates, weight_decay=0.2, beta_2=0.99),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        steps_per_execution=32,
        jit_compile=False,  # XLA is several times slower on a processor
    )
    model.fit(images, y, batch_size=256, epochs=10, verbose=0, **options)
    return model


def keras_run(path):
    from sklearn.preprocessing import scale

    from ids_mlflow.classifiers.cnn.planes import Planes
    from ids_mlflow.imaging import Gabor

    frame, y = read_nsl_kdd(path)
    train, test, train_y, test_y = split(scale(np.log1p(one_hot(frame))).clip(-12, 12), y)
    views = Gabor().fit(train), Planes().fit(train, train_y)
    model = fitted_network(images_of(train, *views), train_y, validation_split=0.1)
    logits = model.predict(images_of(test, *views), batch_size=4096, verbose=0)
    return log_run("keras", model, test_y, logits.argmax(axis=1))


def paper_run(path, goal):
    """Siddiqi and Pak's steps in their order, with the libraries' defaults: no competent peer."""
    import cv2
    import keras
    from imblearn.combine import SMOTEENN
    from keras.layers import Conv2D, Dense, Dropout, Flatten

    from ids_mlflow.imaging import DeepInsight

    frame, y = read_nsl_kdd(path)
    X, y = SMOTEENN(random_state=0).fit_resample(min_max(one_hot(frame)), y)
    kernel = cv2.getGaborKernel((3, 3), 0.5, 0, 4, 1, 0)
    images = np.array([cv2.filter2D(x, -1, kernel) for x in DeepInsight().fit_transform(X)])
    train, test, train_y, test_y = split(images[..., None], y)
    first, second, third = (Conv2D(16, 3, 1, "same", activation="relu") for _ in range(3))
    layers = [first, second, Dropout(0.2), third, Dropout(0.2), Flatten(), Dense(128, "relu")]
    layers += [Dropout(0.2), Dense(64, "relu"), Dropout(0.2), Dense(5, "softmax")]
    model = keras.Sequential([keras.Input(train.shape[1:]), *layers])
    model.compile("adam", "sparse_categorical_crossentropy")
    for _ in range(10):
        model.fit(train, train_y, verbose=0)
        predicted = model.predict(test, batch_size=4096, verbose=0).argmax(axis=1)
        if np.mean(predicted == test_y) >= float(goal):
            break
    return log_run("keras", model, test_y, predicted)


def gabor_images(X):
    """DeepInsight with a pixel per feature, and two Gabor kernels, on whole arrays."""
    import cv2
    from scipy.ndimage import correlate
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist
    from sklearn.decomposition import KernelPCA

    side = int(np.ceil(np.sqrt(X.shape[1])))
    places = min_max(KernelPCA(2, kernel="rbf").fit_transform(X.T)) * (side - 1)
    images = np.zeros((len(X), side * side), np.float32)
    images[:, linear_sum_assignment(cdist(places, list(np.ndindex(side, side))))[1]] = X
    kernels = (cv2.getGaborKernel((3, 3), 0.5, angle, 4, 1, 0) for angle in (0, np.pi / 2))
    return np.stack([correlate(images.reshape(-1, side, side), k[None]) for k in kernels], -1)


def xgboost_model(path):
    """Train and log it, for the scoring scripts."""
    import mlflow
    from xgboost import XGBClassifier

    frame = pd.read_csv(path).drop(columns="Timestamp")
    y, classes = pd.factorize(frame.pop("Label"))
    model = XGBClassifier().fit(frame, y)
    model.save_model("xgboost.ubj")
    Path("classes.json").write_text(json.dumps([*classes]))
    with mlflow.start_run():
        return mlflow.xgboost.log_model(model, name="model", pip_requirements=["xgboost"]).model_uri


def xgboost_scores(path):
    from xgboost import Booster

    model, classes = Booster(model_file="xgboost.ubj"), json.loads(Path("classes.json").read_text())
    frame = pd.read_csv(path, engine="pyarrow", usecols=model.feature_names)
    shares = model.inplace_predict(frame.to_numpy(np.float32), validate_features=False)
    said = pd.Categorical.from_codes(shares.argmax(axis=1), classes)
    pd.DataFrame({"prediction": said, "score": shares.max(axis=1)}).to_csv("a.csv", index=False)


def lightgbm_until(path, goal):
    """On a large file, for up to 100 rounds. It is told the accuracy at which it may stop."""
    import lightgbm
    import pyarrow as pa
    from pyarrow import csv

    head = pd.read_csv(path, nrows=1000).drop(columns="Timestamp", errors="ignore")
    words = [*head.select_dtypes(exclude="number")]
    types = dict.fromkeys(head, pa.float32()) | dict.fromkeys(
        words, pa.dictionary(pa.int32(), pa.string())
    )
    options = csv.ConvertOptions(column_types=types, include_columns=[*head])
    frame = csv.open_csv(path, convert_options=options).read_all().to_pandas(self_destruct=True)
    y = frame.pop(words[-1]).cat.codes.to_numpy()
    # The generated rows are in random order.
    end, test = int(0.8 * len(y)), slice(-200_000, None)
    rows = lightgbm.Dataset(frame[:end], y[:end])
    settings = {"objective": "multiclass", "num_class": int(y.max()) + 1, "reg_lambda": 1}
    model = lightgbm.Booster(settings | {"verbose": -1}, rows)
    margins = 0
    for done in range(100):
        model.update()
        margins += model.predict(frame[test], done, 1, raw_score=True)
        if (accuracy := float(np.mean(margins.argmax(axis=1) == y[test]))) >= float(goal):
            break
    return {"accuracy": accuracy, "rounds": done + 1}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
