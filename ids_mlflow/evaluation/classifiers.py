"""The outcome of any classifier, from its labels and predictions."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ids_mlflow.detection.batches import count_reasons, refuse_mostly_unscored
from ids_mlflow.detection.detector import UNSCORED, Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import DataError
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.schema.classes import ClassRules, no_benign_class
from ids_mlflow.schema.labels import label_key, tidy_label
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.schema.reading import frame_chunk
from ids_mlflow.schema.stated import Stated


def outcome_of(
    truth: Any, features: Any, model: Any, predictions: Any, benign: Any = None
) -> tuple[Outcome, Counter[str], Counter[str]]:
    """The outcome, and by reason the rows that it lacks: the dropped, and the unscored.

    `model` is a pyfunc, or None where the predictions are given.
    """
    raw = model
    with suppress(AttributeError, NotImplementedError):
        raw = model.get_raw_model()
    wanted = [] if benign is None else _texts(benign).tolist()
    if isinstance(raw, Detector):
        return _of_detector(_texts(truth), pd.DataFrame(features), raw, wanted)

    said = _texts(predictions if model is None else model.predict(features))
    kept = said != UNSCORED
    unscored = +Counter({f"predicted as {UNSCORED}": int(np.count_nonzero(~kept))})
    refuse_mostly_unscored("the input", unscored, len(said))
    has_probabilities = hasattr(raw, "predict_proba") and hasattr(raw, "classes_")
    cells = [_texts(truth)[kept], said[kept], _texts(raw.classes_ if has_probabilities else [])]
    which, spelt = pd.factorize(np.concatenate(cells))
    labels = [tidy_label(cell) or "(blank)" for cell in spelt]
    mapped, harmless = ClassRules(benign=wanted).classes_of(labels)
    if harmless is None:
        raise no_benign_class(labels, wanted)
    of_label = [name or label for name, label in zip(mapped, labels, strict=True)]
    classes = sorted(set(of_label), key=lambda name: (name != harmless, label_key(name)))
    numbers = np.array([classes.index(name) for name in of_label])[which]
    y, predicted, columns = np.split(numbers, np.cumsum([len(cells[0]), len(cells[1])]))

    probabilities = attack_score = None
    if has_probabilities:
        probabilities = raw.predict_proba(features)[kept] @ np.eye(len(classes))[columns]
        attack_score = probabilities[:, 1:].sum(axis=1)
    costs, details = layout_named("kdd").cost_matrix(classes), _rows(kept)
    outcome = Outcome(classes, y, predicted, attack_score, probabilities, costs, details=details)
    return outcome, Counter(), unscored


def _of_detector(
    truth: np.ndarray, features: pd.DataFrame, detector: Detector, benign: list[str]
) -> tuple[Outcome, Counter[str], Counter[str]]:
    chunk = frame_chunk(features, detector.origin.schema)
    labelling = Labelling.of(detector, Stated(benign=benign))
    flows = detector.read(chunk)
    notes = detector.unscorable(chunk, flows)
    unscored = count_reasons(notes.values())
    refuse_mostly_unscored(chunk.source, unscored, len(chunk))
    scored = ~np.isin(np.arange(len(chunk)), list(notes))

    which, spelt = pd.factorize(truth)
    labels = [tidy_label(cell) for cell in spelt]
    classes, number_of = labelling.numbers(labels)
    y = number_of[which]
    if not (kept := scored & (y >= 0)).any():
        raise DataError(f"{chunk.source}: no row has a label of this task")
    verdicts = detector.verdicts(flows.take(kept))
    outcome = Outcome(
        classes,
        y[kept],
        verdicts.predicted,
        verdicts.attack_score,
        verdicts.probabilities,
        labelling.layout.cost_matrix(classes),
        unseen=(labelling.unseen(labels)[which] & (y > 0))[kept],
        details=_rows(kept),
    )
    counts = np.bincount(which[scored & ~kept], minlength=len(labels))
    return outcome, labelling.left_out(labels, counts), unscored


def _texts(cells: Any) -> np.ndarray:
    """A missing cell is blank. As "None" it would be one of the words for benign."""
    cells = np.ravel(cells)
    return np.where(pd.isna(cells), "", cells.astype(str))


def _rows(kept: np.ndarray) -> dict[str, object]:
    return {"row": np.flatnonzero(kept) + 1}
