"""Read a file's labels as a model's training read them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_CLASSES
from ids_mlflow.schema.classes import ATTACK, Renames, class_name, no_benign_class, usual_benign
from ids_mlflow.schema.columns import column_key, find_columns
from ids_mlflow.schema.labels import BENIGN_WORDS, LabelColumn, label_key, labels_in
from ids_mlflow.schema.reading import first_chunk, read_chunks

# What CICFlowMeter and others write in the label column of a plain capture.
_PLACEHOLDERS = {"no label", "needmanuallabel", "unlabeled", "unlabelled"}


@dataclass
class Labelling:
    """What a model remembers of its labels, and what the user says otherwise."""

    origin: Origin
    classes: list[str]
    features: Sequence[str] = ()  # their columns' keys
    label: str | None = None
    benign: Sequence[str] = ()
    renames: Renames = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        detector: Detector,
        label: str | None = None,
        benign: Sequence[str] = (),
        renames: Renames | None = None,
    ) -> Self:
        features = detector.encoder.keys_
        return cls(detector.origin, detector.classes, features, label, benign, renames or {})

    @property
    def dataset(self) -> Dataset:
        return DATASETS[self.origin.dataset]

    def column(self, file: FlowFile) -> LabelColumn | None:
        """The file's label column; None if no row of the whole file has a label."""
        head = first_chunk(file)
        own = column_key(self.origin.label_column)
        if self.label:
            (own,) = find_columns([self.label], head.names, "label")
        keys = [*LabelColumn.candidates(head, self.features), *({own} & head.cells.keys())]
        found: dict[str, set[str]] = {key: set() for key in keys}
        for chunk in read_chunks(file) if keys else ():
            for key, labels in found.items():
                if len(labels) <= MAX_CLASSES:
                    labels.update(filter(self.is_label, labels_in(chunk, key)))
            if found.get(own):
                return LabelColumn.choose(found, own)
        filled = {key: labels for key, labels in found.items() if labels}
        column = LabelColumn.choose(filled)
        return LabelColumn.choose(filled, own) if column and self.label else column

    def is_label(self, label: str) -> bool:
        key = label_key(label)
        return bool(key) and (key not in _PLACEHOLDERS or key in self._named)

    def classes_of(self, labels: Sequence[str]) -> list[str | None]:
        """Each label's class, or None if it is left out. Benign ones get the model's first."""
        renames = {**self.origin.renames, **self.renames}
        names = [self._name(label, renames) if self.is_label(label) else None for label in labels]
        if self.benign:
            harmless = _keys([*self.benign, *(self._name(b, renames) for b in self.benign)])
        else:
            harmless, attacks = self._remembered
            harmless = harmless | usual_benign(harmless | attacks | _keys(names)) - attacks

        def class_of(name: str) -> str:
            if label_key(name) in harmless:
                return self.classes[0]
            # An attack cannot bear the benign class's name, as it would under another `benign`.
            clashes = label_key(name) == label_key(self.classes[0])
            return ATTACK if clashes or self.origin.task == "binary" else name

        return [name and class_of(name) for name in names]

    def numbers(self, labels: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """The model's classes, then further ones; and each label's number among them, or -1."""
        names = self.classes_of(labels)
        real = [label for label in labels if self.is_label(label)]
        # Attacks alone are fine, if the model knows them or the user names its benign label.
        if self.classes[0] not in names and not _keys(self.benign or real) <= self._familiar:
            raise no_benign_class(real, self.benign)
        classes = {label_key(name): name for name in self.classes}
        for name in sorted(filter(None, names)):
            classes.setdefault(label_key(name), name)
        numbers = {key: number for number, key in enumerate(classes)}
        of_label = [numbers[label_key(name)] if name else -1 for name in names]
        return [*classes.values()], np.array(of_label, np.int16)

    def left_out(self, labels: Sequence[str], counts: np.ndarray) -> Counter[str]:
        """By reason, the rows whose labels have no class; `counts` has a number for each label."""
        dropped: Counter[str] = Counter()
        for label, count in zip(labels, counts.tolist(), strict=True):
            reason = f"label {label} is not a class of this task"
            dropped[reason if self.is_label(label) else "no label"] += count
        return +dropped

    def unseen(self, labels: Sequence[str]) -> np.ndarray:
        """A label that the user maps to one that the model knows counts as another name for it."""
        seen = _keys(self.origin.seen_labels)
        known = seen | _keys(self.classes)
        seen |= {old for old, new in self.renames.items() if new and label_key(new) in known}
        return np.array([label_key(label) not in seen for label in labels], bool)

    def _name(self, label: str, renames: Renames) -> str | None:
        return class_name(label, self.dataset, self.origin.task, renames)

    @cached_property
    def _remembered(self) -> tuple[set[str], set[str]]:
        """The names that training took for benign, and those that it took for attacks."""
        benign, seen = (
            _keys([self._name(label, self.origin.renames) for label in labels])
            for labels in (self.origin.benign_labels, self.origin.seen_labels)
        )
        return benign, seen - benign

    @cached_property
    def _named(self) -> set[str]:
        return _keys([*self.origin.seen_labels, *self.benign, *self.renames])

    @property
    def _familiar(self) -> set[str]:
        origin = self.origin
        own = [*origin.seen_labels, *origin.benign_labels, *origin.renames, *self.classes]
        return _keys([*own, *self.renames, *self.dataset.families, *BENIGN_WORDS])


def _keys(names: Sequence[str | None]) -> set[str]:
    return {label_key(name) for name in names if name}
