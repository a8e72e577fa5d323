"""Which column holds the label, and how its cells are spelt."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.limits import MAX_CLASSES, MAX_LABEL_LENGTH
from ids_mlflow.schema.cells import distinct
from ids_mlflow.schema.columns import find_columns

BENIGN_WORDS = {"benign", "normal", "normal traffic", "benign traffic", "benigntraffic"}
BENIGN_WORDS |= {"legitimate", "legit", "clean", "none", "no attack"}
NO_WORDS = {"0", "false", "no"}
_FLAG_WORDS = {"", "1", "true", "yes", "attack", "malicious", "anomaly"} | BENIGN_WORDS | NO_WORDS
# In order of preference. The vague ones count only where they hold a benign label.
_NAMES = """label labels class classlabel classname attackcat attackcategory attacktype attackname
attacklabel attack category type traffictype detailedlabel target outcome isattack malicious
ismalicious tag y""".split()
_VAGUE = {"category", "type", "traffictype", "outcome", "tag"}
LABEL_NAMES = set(_NAMES) - _VAGUE - {"y"}


def tidy_label(cell: str) -> str:
    """A label without what differs between copies of a file, its letter case aside.

    >>> tidy_label(" Web Attack \ufffd XSS."), tidy_label("1.0")
    ('Web Attack - XSS', '1')
    """
    label = re.sub("[\x96\ufffd\u2010-\u2015]|\xef\xbf\xbd", "-", cell)
    label = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]", "", label)
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label).rstrip(". ")
    return "" if label.casefold() in ("-", "?", "nan", "n/a", "null", "(empty)") else label


def label_key(label: str) -> str:
    return tidy_label(label).casefold()


@dataclass(frozen=True)
class LabelColumn:
    key: str
    # A benign-or-attack column that fills the blanks, as some files name only their attacks.
    flag: str | None = None

    @classmethod
    def find(
        cls, head: Chunk, name: str | None = None, dropped: Collection[str] = ()
    ) -> "LabelColumn | None":
        found = {key: labels_in(head, key) for key in cls.candidates(head, dropped)}
        return cls.choose(found, find_columns([name], head.names, "label")[0] if name else None)

    @staticmethod
    def candidates(head: Chunk, dropped: Collection[str] = ()) -> list[str]:
        return [key for key in _NAMES if key in head.cells and key not in dropped]

    @classmethod
    def choose(cls, found: Mapping[str, set[str]], key: str | None = None) -> "LabelColumn | None":
        """Among the candidates, given with their labels, unless `key` is known to be the one."""
        found = {
            k: labels
            for k, labels in found.items()
            if k not in _VAGUE or labels & {"attack", *BENIGN_WORDS}
        }
        flags = [key for key, labels in found.items() if labels <= _FLAG_WORDS]
        if key is None:
            if not found:
                return None
            # The head of a file may be all benign, so of two flags the one in words is the class.
            key = min(found, key=lambda key: (key in flags, bool(found[key] & NO_WORDS)))
            if key in flags and "detailedlabel" in found:
                key = "detailedlabel"
        return cls(key, next((flag for flag in flags if flag != key), None))

    @classmethod
    def require(
        cls, head: Chunk, name: str | None = None, dropped: Collection[str] = ()
    ) -> "LabelColumn":
        if column := cls.find(head, name, dropped):
            return column
        raise no_label_column(head.source)

    def read(self, chunk: Chunk, dataset: Dataset) -> tuple[list[str], np.ndarray]:
        """The chunk's labels, blank ones as the empty word, and which of them each row has."""
        key = self.key
        if key not in chunk.cells:  # another file may call it otherwise
            other = self.require(chunk)
            if key not in _NAMES:
                raise DataError(f"{chunk.source}: has no label column {key!r}")
            return other.read(chunk, dataset)
        cells, which = distinct(chunk.cells[key])
        if len(cells) > 4 * MAX_CLASSES:  # room for spellings of one label
            raise too_many_classes(chunk.names[key])
        for at, cell in enumerate(cells):
            if len(cell) > MAX_LABEL_LENGTH:
                place = chunk.place(key, int(np.argmax(which == at)))
                raise DataError(
                    f"{place}: a label of over {MAX_LABEL_LENGTH} characters; is a quote open?"
                )
        labels = [dataset.relabel(chunk.source, tidy_label(cell)) for cell in cells]
        if "" in labels and self.flag and self.flag in chunk.cells:
            flags, which_flag = LabelColumn(self.flag).read(chunk, dataset)
            blank = np.array([not label for label in labels])[which]
            which = np.where(blank, len(labels) + which_flag, which)
            labels += ["Benign" if flag.casefold() in NO_WORDS else flag for flag in flags]
        return labels, which


def labels_in(chunk: Chunk, key: str) -> set[str]:
    return {label_key(cell) for cell in distinct(chunk.cells[key])[0]}


def no_label_column(file: str) -> DataError:
    return DataError(f"{file}: found no label column; name it with label=COLUMN")


def too_many_classes(column: str) -> DataError:
    return DataError(
        f"column {column!r} has over {MAX_CLASSES} different labels, which is the limit; "
        "name the right column with label=COLUMN"
    )
