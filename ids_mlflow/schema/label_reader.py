"""Each row's label: from the label column, else from the flag, else from the label rules."""

from collections import Counter
from collections.abc import Callable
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
from ids_mlflow.schema.labels import label_key, tidy_label
from ids_mlflow.schema.names import says_benign
from ids_mlflow.schema.schema import FLAG, LABEL, Schema


class Labels(NamedTuple):
    labels: list[str]  # a blank one is the empty word
    which: np.ndarray  # of them, for each row
    matched: Counter[int]  # the rows that each label rule gave a label


@dataclass(frozen=True)
class LabelReader:
    schema: Schema
    classes: ClassRules
    rules: LabelRules = field(default_factory=LabelRules)
    # Whether a flag's 0 and 1 are labels as they stand, because someone has said what they mean.
    literal: bool = False
    # Where set, any other label gives way to a flag that says benign.
    is_known: Callable[[str], bool] | None = None

    def read(self, chunk: Chunk, file: FlowFile) -> Labels:
        labels, which = self._column(chunk, LABEL)
        if attack := self.classes.layout.attack_in(file.name):
            labels = [attack if label_key(label) == ATTACK else label for label in labels]
        flags, which_flag = self._column(chunk, FLAG)
        if any(flags):
            filled = self._blank(labels)[which] & np.array([*map(bool, flags)])[which_flag]
            if self.is_known:
                benign = np.array(ClassRules().sides(flags)) == BENIGN
                filled |= ~np.array([*map(self.is_known, labels)])[which] & benign[which_flag]
            labels, which = labels + flags, np.where(filled, len(labels) + which_flag, which)
        if not self.rules:
            return Labels(labels, which, Counter())
        blank = self._blank(labels)[which]
        given, which_given, matched = self.rules.apply(chunk, file, self.schema, blank)
        which = np.where(which_given < 0, which, len(labels) + which_given)
        return Labels(labels + given, which, matched)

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
        if (role == FLAG or says_benign(name)) and not self.literal:
            labels = [in_words(name, label) for label in labels]
        return labels, which


def no_label_column(file: str, schema: Schema) -> DataError:
    numbered = schema.names and schema.names[0] == "0"
    cause = (
        "line 1 holds values, so its columns have no names" if numbered else "found no label column"
    )
    remedy = "list them as `names` in schema=FILE" if numbered else "name it with label=COLUMN"
    return DataError(
        f"{file}: {cause}; {remedy}, give labels with label_rules=FILE, "
        "or train without any by task=anomaly"
    )


def too_many_labels(column: str) -> DataError:
    return DataError(
        f"column {column!r} has over {MAX_LABELS:,} different labels, which is the limit; "
        "name the right column with label=COLUMN"
    )
