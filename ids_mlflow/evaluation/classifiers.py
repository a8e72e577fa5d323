"""The outcome of any classifier, from its labels and predictions."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.classes import classes_of, no_benign_class
from ids_mlflow.datasets.labels import label_key, tidy_label
from ids_mlflow.detection.detector import Detector
from ids_mlflow.evaluation.outcome import Outcome


def outcome_of(
    truth: Any, features: Any, model: Any, predictions: Any, benign: Any = None
) -> Outcome:
    """`model` is a pyfunc, or None where the predictions are given."""
    raw = model
    with suppress(AttributeError, NotImplementedError):
        raw = model.get_raw_model()
    dataset, task, renames, attack_score = DATASETS["custom"], "multiclass", {}, None
    if isinstance(raw, Detector):  # which knows how a file's labels become its classes
        dataset, task, renames = DATASETS[raw.origin.dataset], raw.origin.task, raw.origin.renames
        answers = raw.predict(pd.DataFrame(features))
        predictions, attack_score = answers["prediction"], answers["attack_score"].to_numpy()
        benign = [raw.classes[0], *raw.origin.benign_labels] if benign is None else benign
    elif model is not None:
        predictions = model.predict(features)

    has_probabilities = hasattr(raw, "predict_proba") and hasattr(raw, "classes_")
    known = raw.classes_ if has_probabilities else []
    cells = [np.ravel(part).astype(str) for part in (truth, predictions, known)]
    which, spelt = pd.factorize(np.concatenate(cells))
    labels = [tidy_label(cell) or "(blank)" for cell in spelt]
    wanted = [] if benign is None else np.ravel(benign).astype(str).tolist()
    mapped, harmless = classes_of(labels, dataset, task, wanted, renames)
    if harmless is None:
        raise no_benign_class(labels, wanted)
    of_label = [name or label for name, label in zip(mapped, labels, strict=True)]
    classes = sorted(set(of_label), key=lambda name: (name != harmless, label_key(name)))
    numbers = np.array([classes.index(name) for name in of_label])[which]
    y, predicted, columns = np.split(numbers, np.cumsum([len(cells[0]), len(cells[1])]))

    probabilities = None
    if has_probabilities:
        probabilities = raw.predict_proba(features) @ np.eye(len(classes))[columns]
        attack_score = probabilities[:, 1:].sum(axis=1)
    costs = DATASETS["kdd99"].cost_matrix(classes)
    return Outcome(
        classes,
        y,
        predicted,
        attack_score,
        probabilities,
        costs,
        details={"row": np.arange(1, len(y) + 1)},
    )
