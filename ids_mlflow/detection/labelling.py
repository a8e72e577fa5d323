"""Read a file's labels as a model's training read them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ids_mlflow.detection.detector import Detector, Origin
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.schema.cells import distinct
from ids_mlflow.schema.classes import (
    BENIGN,
    BENIGN_CLASS,
    ClassRules,
    from_renames,
    from_schema,
    no_benign_class,
)
from ids_mlflow.schema.label_columns import Choice, LabelCounts
from ids_mlflow.schema.label_reader import LabelReader, worded_columns
from ids_mlflow.schema.labels import ATTACK_WORDS, BENIGN_WORDS, YES_WORDS, label_key, label_word
from ids_mlflow.schema.layout import Layout, layout_named
from ids_mlflow.schema.reading import first_chunk, read_chunks
from ids_mlflow.schema.schema import FLAG, LABEL, Field, Schema
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import choose, label_candidates, layout_for, schema_for

_ANY_ATTACK = ATTACK_WORDS | YES_WORDS


@dataclass
class Labelling:
    """What a model remembers of its labels, and what the user says otherwise."""

    origin: Origin
    classes: list[str]
    features: Sequence[str] = ()  # their columns' keys
    stated: Stated = field(default_factory=Stated)

    @classmethod
    def of(cls, detector: Detector, stated: Stated = Stated()) -> Self:
        return cls(detector.origin, detector.classes, detector.encoder.keys_, stated)

    @property
    def layout(self) -> Layout:
        return layout_named(self.origin.schema.layout)

    @cached_property
    def rules(self) -> ClassRules:
        origin, own = self.origin, self.stated.classes(self.layout, self.origin.task)
        remembered = [from_renames(origin.renames), from_schema(origin.schema.labels)]
        return replace(own, layers=[*remembered, *own.layers], vouched=[BENIGN_CLASS])

    def reader(self, file: FlowFile) -> LabelReader:
        """Its schema has no label column if no row of the whole file has a label."""
        schema, own = schema_for(file, self.origin.schema, self.stated), self.origin.schema
        columns = dict(schema.columns)
        if choice := self._choice(file, schema):
            for key, role in ((choice.label, LABEL), (choice.flag, FLAG)):
                columns |= {key: Field(columns.get(key, Field(key)).name, role)} if key else {}
        schema = replace(schema, columns=columns)
        worded = worded_columns(schema, self.stated, own)
        reader = LabelReader(schema, self.rules, self.stated.rules, worded)
        if choice and choice.details and not (self.stated.benign or self.stated.renames):
            return replace(reader, holds=self._agrees)
        return reader

    def _agrees(self, label: str, attack: bool) -> bool:
        return (self.rules.sides([label]) != [BENIGN]) == attack

    def _choice(self, file: FlowFile, schema: Schema) -> Choice | None:
        said, trained = self.stated.schema, self.origin.schema
        head = first_chunk(file, schema)
        names, counts = dict(head.names), LabelCounts()
        layout = layout_for(said, names)
        # The model's own columns come first, but a feature is no label.
        own = {key: trained.columns[key] for key in trained.keys(LABEL, FLAG)}
        own |= {key: Field(key, feature=False) for key in self.features if key not in own}
        if not label_candidates(names, Schema(columns=own), layout):
            others = (key for key in names if key not in own and self._holds_labels(head, key))
            own |= {key: Field(names[key], LABEL) for key in others}
        expected = said if said.keys(LABEL) else said.over(Schema(columns=own))
        keys: list[str] = []
        for chunk in read_chunks(file, schema):
            names |= chunk.names
            keys = label_candidates(names, expected, layout)
            counts.add(chunk, chunk.cells.keys() & keys)
            filled = [key for key in keys if any(map(self.is_label, counts.labels[key]))]
            if {*filled} & {*expected.keys(LABEL)} or not (keys or chunk.sparse):
                break
        self.stated.check_columns(names)
        # Where the label column is blank throughout, another may have the labels.
        filled = [*said.keys(LABEL), *filled] if filled else []
        stated = replace(
            self.stated, schema=replace(expected, labels={**trained.labels, **said.labels})
        )
        return choose(counts, {key: names[key] for key in filled if key in names}, stated, layout)

    def _holds_labels(self, head: Chunk, key: str) -> bool:
        """Whatever it is called, a column of the model's own labels is a label column."""
        cells = {*map(label_key, distinct(head.cells[key][:1000])[0])} - {""}
        return 2 * sum(cell in self._known and not cell.isdigit() for cell in cells) > len(cells)

    @property
    def benign_label(self) -> str:
        """For flows that are taken for benign."""
        return next(iter(self.stated.benign), self.classes[0])

    def is_label(self, label: str) -> bool:
        return self.rules.is_label(label)

    def is_familiar(self, label: str) -> bool:
        """Whether the model, the user or the layout knows what it means."""
        rules, spelt = self.rules, self.rules.spelt(label)
        known = label_word(label) in BENIGN_WORDS or label_key(spelt) in self._known
        return known or rules.is_stated(label) or bool(self.layout.families.match(spelt))

    def classes_of(self, labels: Sequence[str]) -> list[str | None]:
        """Each label's class, or None if it is left out. Benign ones get the model's first."""
        names = self.rules.classes_of(labels, self.classes[0])[0]
        # 1, true and Malicious are one class, if that is all that the model tells from benign.
        if len(self.classes) == 2 and label_word(self.classes[1]) in _ANY_ATTACK:
            generic = {name for name in names if label_word(name or "") in _ANY_ATTACK}
            return [self.classes[1] if n in generic and n != self.classes[0] else n for n in names]
        return names

    def numbers(self, labels: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """The model's classes, then further ones; and each label's number among them, or -1."""
        self.check(labels)
        names, real = self.classes_of(labels), [*filter(self.is_label, labels)]
        # Attacks alone are fine, if the model knows them or the user names its benign label.
        if not (self.classes[0] in names or self.stated.benign or all(map(self.is_familiar, real))):
            raise no_benign_class(real, ())
        classes = {label_key(name): name for name in self.classes}
        for name in sorted(filter(None, names)):
            classes.setdefault(label_key(name), name)
        numbers = {key: number for number, key in enumerate(classes)}
        of_label = [numbers[label_key(name)] if name else -1 for name in names]
        return [*classes.values()], np.array(of_label, np.int16)

    def check(self, labels: Sequence[str]) -> None:
        known = [*self.origin.schema.labels, *self.classes, *BENIGN_WORDS]
        self.stated.check_labels(self.rules, labels, known, whole=False)

    def left_out(self, labels: Sequence[str], counts: np.ndarray) -> Counter[str]:
        """By reason, the rows whose labels have no class; `counts` has a number for each label."""
        dropped: Counter[str] = Counter()
        for label, count in zip(labels, counts.tolist(), strict=True):
            dropped[self.rules.why_left_out(label)] += count
        return +dropped

    def unseen(self, labels: Sequence[str]) -> np.ndarray:
        """A label that the user maps to one that the model knows counts as another name for it."""
        rules, layers = self.rules, self.stated.layers(self.layout, self.origin.task)
        seen = {label_key(rules.spelt(label)) for label in self.origin.seen_labels}

        def is_seen(label: str) -> bool:
            names = (layer.get(label) for layer in layers)
            mapped = (label_key(said.name) for said in names if said and said.name)
            return label_key(rules.spelt(label)) in seen or bool(self._known.intersection(mapped))

        return ~np.array([*map(is_seen, labels)], bool)

    @cached_property
    def _known(self) -> set[str]:
        seen = self.origin.seen_labels
        return {*map(label_key, [*seen, *map(self.rules.spelt, seen), *self.classes])}
