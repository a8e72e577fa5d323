"""A detector's verdicts on labelled files, beside the truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ids_mlflow.console import progress
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.classes import Renames, classes_of, no_benign_class
from ids_mlflow.datasets.columns import column_key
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
    label: np.ndarray
    files: list[str]
    file: np.ndarray
    row: np.ndarray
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
    numbers: dict[str, int] = {}
    labels: list[str] = []
    dropped: Counter[str] = Counter()
    parts: list[Verdicts] = []
    rows: list[np.ndarray] = []

    def judge(column: LabelColumn, chunk: Chunk) -> tuple[Chunk, list[str], np.ndarray, Verdicts]:
        features = detector.encoder.transform(detector.read(chunk))
        return chunk, *column.read(chunk, dataset), detector.judge(features)

    with progress("Scoring", unit=" rows", unit_scale=True) as bar:
        for at, file in enumerate(files):
            head = first_chunk(file)
            column = label_column(detector, head, label) or LabelColumn.require(head)
            for chunk, names, which, verdicts in ordered_map(
                partial(judge, column), read_chunks(file), cores()
            ):
                known = np.zeros(len(names), np.int32)
                for position in np.unique(which):
                    known[position] = numbers.setdefault(names[position].casefold(), len(labels))
                    if len(numbers) > len(labels):
                        labels.append(names[position])
                if len(labels) > MAX_CLASSES:
                    raise too_many_classes(head.names[column.key])
                place = np.arange(len(chunk)) + chunk.first_row + 1
                rows.append(np.array([known[which], np.full(len(chunk), at), place], np.uint32))
                parts.append(verdicts)
                dropped += chunk.skipped
                bar.update(len(chunk))

    origin = detector.origin
    all_renames = {**origin.renames, **(renames or {}), "": None}
    of_label, harmless = classes_of(
        labels, dataset, origin.task, benign_labels(detector, benign), all_renames
    )
    # A file of attacks alone is fine, as long as the model knows them for attacks.
    familiar = {
        label_key(name)
        for name in (*origin.seen_labels, *detector.classes, *dataset.families, *all_renames)
    }
    if harmless is None and (benign or not familiar >= numbers.keys()):
        raise no_benign_class(labels, benign)
    classes = {label_key(name): name for name in detector.classes}
    for name in sorted(filter(None, of_label)):
        if name != harmless:
            classes.setdefault(label_key(name), name)
    number_of = [
        -1 if not name else 0 if name == harmless else list(classes).index(label_key(name))
        for name in of_label
    ]
    label_, file_, row = np.concatenate(rows, axis=1)
    y = np.array(number_of, np.int16)[label_]
    for name, count in zip(
        labels, np.bincount(label_[y < 0], minlength=len(labels)).tolist(), strict=True
    ):
        dropped[f"label {name} is not a class of this task" if name else "no label"] += count
    if not (kept := y >= 0).any():
        raise DataError(f"{files[0].name}: no row has a label of this task")
    verdicts = Verdicts(*(array[kept] for array in Verdicts.join(parts)))
    names = [file.name for file in files]
    # A label that the user maps to one of the model's classes is taken for another name of it.
    seen = {label_key(label) for label in origin.seen_labels}
    seen |= {
        old
        for old, new in (renames or {}).items()
        if new and label_key(new) in map(label_key, (*detector.classes, *origin.seen_labels))
    }
    unseen = np.array([label_key(label) not in seen for label in labels])[label_] & (y > 0)
    return Labelled(
        [*classes.values()],
        y[kept],
        unseen[kept],
        verdicts,
        labels,
        label_[kept],
        names,
        file_[kept],
        row[kept],
        dict(+dropped),
    )
