"""A detector's verdicts on labelled files, beside the truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ids_mlflow.console import progress
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.classes import Renames, classes_of, no_benign_class
from ids_mlflow.datasets.columns import column_key
from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.datasets.files import FlowFile
from ids_mlflow.datasets.labels import (
    BENIGN_WORDS,
    NO_WORDS,
    LabelColumn,
    label_key,
    too_many_classes,
)
from ids_mlflow.datasets.limits import MAX_CLASSES
from ids_mlflow.datasets.reading import first_chunk, read_chunks
from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.rule import Verdicts
from ids_mlflow.errors import DataError
from ids_mlflow.parallel import cores, ordered_map


@dataclass
class Labelled:
    classes: list[str]  # the detector's, then those that only the files have
    y: np.ndarray
    unseen: np.ndarray
    verdicts: Verdicts
    labels: list[str]
    files: list[str]
    places: np.ndarray  # for each flow: its label's number, its file's, and its row in that file
    dropped: dict[str, int]


def label_column(detector: Detector, head: Chunk, name: str | None) -> LabelColumn | None:
    trained_on = detector.origin.label_column
    return LabelColumn.find(
        head, name or (trained_on if column_key(trained_on) in head.cells else None)
    )


def benign_labels(detector: Detector, given: Sequence[str] = ()) -> list[str]:
    """Nothing, where the usual words will do."""
    own = {label_key(name) for name in (detector.classes[0], *detector.origin.benign_labels)}
    return [*given] or ([] if own <= BENIGN_WORDS | NO_WORDS else [*own, *BENIGN_WORDS])


def judge_labelled(
    detector: Detector,
    source: Source,
    label: str | None = None,
    benign: Sequence[str] = (),
    renames: Renames | None = None,
) -> Labelled:
    dataset, files = DATASETS[source.dataset], [file for file, _ in source.flow_files()]
    labels, places, verdicts, dropped = _judge_files(detector, files, dataset, label)
    classes, number_of = _align(detector, labels, dataset, benign, renames or {})
    y = number_of[places[0]]
    counts = np.bincount(places[0][y < 0], minlength=len(labels)).tolist()
    for name, count in zip(labels, counts, strict=True):
        dropped[f"label {name} is not a class of this task" if name else "no label"] += count
    if not (kept := y >= 0).any():
        raise DataError(f"{files[0].name}: no row has a label of this task")
    unseen = _unseen(detector, labels, renames or {})[places[0]] & (y > 0)
    verdicts = Verdicts(*(array[kept] for array in verdicts))
    names = [file.name for file in files]
    return Labelled(
        classes, y[kept], unseen[kept], verdicts, labels, names, places[:, kept], dict(+dropped)
    )


def _judge_files(
    detector: Detector, files: list[FlowFile], dataset: Dataset, label: str | None
) -> tuple[list[str], np.ndarray, Verdicts, Counter[str]]:
    numbers: dict[str, int] = {}
    labels: list[str] = []
    skipped: Counter[str] = Counter()
    verdicts, places = [], []

    def judge(chunk: Chunk) -> tuple[Chunk, Verdicts]:
        return chunk, Verdicts.join([*map(detector.judge, detector.encode(detector.read(chunk)))])

    with progress("Scoring", unit=" rows", unit_scale=True) as bar:
        for at, file in enumerate(files):
            head = first_chunk(file)
            column = label_column(detector, head, label) or LabelColumn.require(head)
            for chunk, judged in ordered_map(judge, read_chunks(file), cores()):
                names, which = column.read(chunk, dataset)
                known = np.zeros(len(names), np.int32)
                for position in np.unique(which):
                    known[position] = numbers.setdefault(names[position].casefold(), len(labels))
                    if len(numbers) > len(labels):
                        labels.append(names[position])
                if len(labels) > MAX_CLASSES:
                    raise too_many_classes(head.names[column.key])
                places.append(
                    np.array([known[which], np.full(len(chunk), at), chunk.rows], np.uint32)
                )
                verdicts.append(judged)
                skipped += chunk.skipped
                bar.update(len(chunk))
    return labels, np.concatenate(places, axis=1), Verdicts.join(verdicts), skipped


def _align(
    detector: Detector, labels: list[str], dataset: Dataset, benign: Sequence[str], renames: Renames
) -> tuple[list[str], np.ndarray]:
    """All classes, and each label's number among them; -1 where it is left out."""
    origin = detector.origin
    renames = {**origin.renames, **renames, "": None}
    of_label, harmless = classes_of(
        labels, dataset, origin.task, benign_labels(detector, benign), renames
    )
    # A file of attacks alone is fine, if the model knows them or the user names its benign label.
    familiar = (*origin.seen_labels, *detector.classes, *dataset.families, *renames, *BENIGN_WORDS)
    if harmless is None and not set(map(label_key, familiar)) >= set(
        map(label_key, benign or labels)
    ):
        raise no_benign_class(labels, benign)
    classes = {label_key(name): name for name in detector.classes}
    for name in sorted(filter(None, set(of_label) - {harmless})):
        classes.setdefault(label_key(name), name)
    numbers = {key: number for number, key in enumerate(classes)} | {"": -1}
    number_of = [
        0 if name and name == harmless else numbers[label_key(name or "")] for name in of_label
    ]
    return [*classes.values()], np.array(number_of, np.int16)


def _unseen(detector: Detector, labels: list[str], renames: Renames) -> np.ndarray:
    """A label that the user maps to one that the model knows counts as another name for it."""
    seen = set(map(label_key, detector.origin.seen_labels))
    known = seen | set(map(label_key, detector.classes))
    seen |= {old for old, new in renames.items() if new and label_key(new) in known}
    return np.array([label_key(label) not in seen for label in labels])
