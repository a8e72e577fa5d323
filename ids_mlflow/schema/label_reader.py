"""Each row's label: from the label column, else from the flag, else from the label rules."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.limits import MAX_LABEL_LENGTH, MAX_LABELS
from ids_mlflow.schema.cells import distinct
from ids_mlflow.schema.classes import ATTACK, BENIGN, ClassRules
from ids_mlflow.schema.label_columns import in_words
from ids_mlflow.schema.label_rules import LabelRules
from ids_mlflow.schema.labels import (
    TRUTH_WORDS,
    label_key,
    label_word,
    tidy_label,
)
from ids_mlflow.schema.names import is_question, says_benign
from ids_mlflow.schema.schema import FLAG, LABEL, Schema
from ids_mlflow.schema.stated import Stated


class Labels(NamedTuple):
    labels: list[str]  # a blank one is the empty word
    which: np.ndarray  # of them, for each row
    matched: Counter[int]  # the rows that each label rule gave a label


@dataclass(frozen=True)
class LabelReader:
    schema: Schema
    classes: ClassRules
    rules: LabelRules = field(default_factory=LabelRules)
    # The columns whose 0 and 1 are read as Benign and Attack, by what their names say.
    worded: Collection[str] = ()
    # Whether a label holds against a flag that says benign, or against one that says attack.
    holds: Callable[[str, bool], bool] = lambda _label, _attack: True

    def read(self, chunk: Chunk, file: FlowFile) -> Labels:
        labels, which = self._column(chunk, LABEL)
        if attack := self.classes.layout.attack_in(file.name):
            labels = [attack if label_key(label) == ATTACK else label for label in labels]
        flags, which_flag = self._column(chunk, FLAG)
        if any(flags):
            sides = self.classes.sides(flags)
            yields = np.array([[self._yields(label, side) for side in sides] for label in labels])
            which = np.where(yields[which, which_flag], len(labels) + which_flag, which)
            labels = labels + flags
        if not self.rules:
            return Labels(labels, which, Counter())
        blank = self._blank(labels)[which]
        given, which_given, matched = self.rules.apply(chunk, file, self.schema, blank)
        which = np.where(which_given < 0, which, len(labels) + which_given)
        return Labels(labels + given, which, matched)

    def _yields(self, label: str, side: str) -> bool:
        """Whether a row takes its flag for its label."""
        if not label or side not in (BENIGN, ATTACK):
            return not label
        # An attack of unknown kind is an attack. A 0 may only mean that nobody has looked.
        if not self.classes.is_label(label) or label_word(label) == "none":
            return side == ATTACK and label_word(label) in ("unknown", "none")
        return not self.holds(label, side == ATTACK)

    def _blank(self, labels: list[str]) -> np.ndarray:
        return ~np.array([*map(self.classes.is_label, labels)], bool)

    def _column(self, chunk: Chunk, role: str) -> tuple[list[str], np.ndarray]:
        key = next((key for key in self.schema.keys(role) if key in chunk.cells), None)
        if key is None:
            return [""], np.zeros(len(chunk), int)
        (cells, which), name = distinct(chunk.cells[key]), chunk.names[key]
        if len(cells) > 4 * MAX_LABELS:  # room for spellings of one label
            raise too_many_labels(name)
        for at, cell in enumerate(cells):
            if len(cell) > MAX_LABEL_LENGTH:
                place = chunk.place(key, int(np.argmax(which == at)))
                raise DataError(
                    f"{place}: a label of over {MAX_LABEL_LENGTH} characters; is a quote open?"
                )
        labels = [*map(tidy_label, cells)]
        if key in self.worded:
            labels = [in_words(name, label) for label in labels]
        return labels, which


def worded_columns(schema: Schema, stated: Stated, remembered: Schema = Schema()) -> set[str]:
    """What was said of 0 and 1 holds for its own column. Another's name may say otherwise."""
    names = {key: schema.columns[key].name for key in schema.keys(LABEL, FLAG)}
    questions = {key for key, name in names.items() if is_question(name)}
    if stated.names_truth_words:
        return questions if names.keys() - questions else set()
    worded = {*schema.keys(FLAG), *(key for key, name in names.items() if says_benign(name))}
    own = remembered.keys(LABEL, FLAG)
    if not TRUTH_WORDS & {*map(label_key, remembered.labels)}:
        return worded | (questions if own else set())
    if any(is_question(remembered.columns[key].name) for key in remembered.keys(LABEL)):
        return names.keys() - {*own}
    has_flags = {label_key(x) for x in remembered.labels if x.isdigit()} <= TRUTH_WORDS
    return (worded | questions) - {*(own if has_flags else remembered.keys(LABEL))}


def no_label_column(file: str, schema: Schema) -> DataError:
    numbered = schema.names and schema.names[0] == "0"
    cause = (
        "line 1 holds values, so its columns have no names" if numbered else "found no label column"
    )
    remedy = (
        "state `names` or `header: true` in schema=FILE"
        if numbered
        else "name it with label=COLUMN"
    )
    return DataError(
        f"{file}: {cause}; {remedy}, give labels with label_rules=FILE, "
        "or train without any by task=anomaly"
    )


def too_many_labels(column: str) -> DataError:
    return DataError(
        f"column {column!r} has over {MAX_LABELS:,} different labels, which is the limit; "
        "name the right column with label=COLUMN"
    )
