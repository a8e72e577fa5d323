"""A detector's verdicts on labelled files, beside the truth."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.batches import Batch, Batches
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.detection.rule import Verdicts
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.fingerprints import fingerprinter


@dataclass
class Labelled:
    classes: list[str]  # the labelling's, then those that only the files have
    y: np.ndarray
    unseen: np.ndarray
    verdicts: Verdicts
    fingerprints: np.ndarray
    labels: list[str]
    label_columns: list[str]
    benign_labels: list[str]
    files: list[str]
    checksums: list[str]  # of the files
    places: np.ndarray  # for each flow: its label's number, its file's, and its row in that file
    dropped: Counter[str]
    unscored: Counter[str]


def predict_labelled(detector: Detector, source: Source, labelling: Labelling) -> Labelled:
    """The flows that have a class and can be scored. The others are counted."""

    def predict(batch: Batch) -> tuple[Verdicts, np.ndarray]:
        verdicts = detector.verdicts(batch.flows)
        return verdicts, fingerprinter(batch.flows.columns)(batch.flows.values)

    batches = Batches(detector, source, labelling)
    placed, predicted = zip(*batches.map(predict), strict=True)
    places, labels = np.concatenate(placed, axis=1), batches.labels
    classes, number_of = labelling.numbers(labels)
    y = number_of[places[0]]
    if not (kept := y >= 0).any():
        raise DataError(f"{batches.files[0].name}: no row has a label of this task")
    counts = np.bincount(places[0][~kept], minlength=len(labels))
    return Labelled(
        classes,
        y[kept],
        (labelling.unseen(labels)[places[0]] & (y > 0))[kept],
        Verdicts(
            *(array[kept] for array in Verdicts.join([verdicts for verdicts, _ in predicted]))
        ),
        np.concatenate([fingerprints for _, fingerprints in predicted])[kept],
        labels,
        sorted(batches.label_columns),
        sorted(label for label, number in zip(labels, number_of, strict=True) if number == 0),
        [file.name for file in batches.files],
        batches.checksums,
        places[:, kept],
        batches.skipped + labelling.left_out(labels, counts),
        batches.unscored,
    )
