"""From a file's labels to the classes of a task."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import yaml

from ids_mlflow.datasets.dataset import Dataset
from ids_mlflow.errors import DataError, SettingsError, listing
from ids_mlflow.schema.labels import BENIGN_WORDS, NO_WORDS, label_key, tidy_label

ATTACK = "Attack"
Renames = Mapping[str, str | None]


def read_label_map(path: str | None) -> dict[str, str | None]:
    """`label: class` lines in YAML or JSON, or two CSV columns. No class leaves the label out."""
    if path is None:
        return {}
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig", errors="replace")
        if path.lower().endswith((".csv", ".tsv")):
            lines = [line for line in text.splitlines() if line.strip()]
            pairs = dict(csv.reader(lines, csv.Sniffer().sniff(text, ",;\t")))
        else:
            # The base loader keeps `no` and `1` as the words they are.
            pairs = dict(yaml.load(text, yaml.BaseLoader))
        return {label_key(old): tidy_label(new.strip("~")) or None for old, new in pairs.items()}
    except OSError as error:
        raise SettingsError(f"label_map: cannot read {path} ({error.strerror})") from error
    except (yaml.YAMLError, csv.Error, TypeError, ValueError, AttributeError) as error:
        raise SettingsError(f"label_map: {path} must pair each label with one class") from error


def class_name(label: str, dataset: Dataset, task: str, renames: Renames) -> str | None:
    """The label's family or new name; None leaves it out. Benign classes are not yet merged."""
    family = dataset.families.get(label_key(label), label)
    if task == "fine" or (task == "binary" and family is None):
        family = label
    return renames.get(label_key(label), renames.get(label_key(family or ""), family))


def usual_benign(keys: Iterable[str]) -> set[str]:
    """The words that mean benign among these. 0 does as a flag, not as one of many numbers."""
    is_flag = {key for key in keys if key.lstrip("-").isdigit()} <= {"0", "1"}
    return BENIGN_WORDS | NO_WORDS if is_flag else BENIGN_WORDS


def classes_of(
    labels: Sequence[str], dataset: Dataset, task: str, benign: Sequence[str], renames: Renames
) -> tuple[list[str | None], str | None]:
    """Each label's class (None: left out) and the benign class, if one of the labels is benign."""
    spellings: dict[str, str] = {}
    names = (class_name(label, dataset, task, renames) for label in labels)
    classes = [name and spellings.setdefault(label_key(name), name) for name in names]
    words = {label_key(name) for name in benign} or usual_benign(spellings)
    harmless = {
        name
        for label, name in zip(labels, classes, strict=True)
        if name and words & {label_key(name), label_key(label) if benign else ""}
    }
    benign_class = min(harmless, key=lambda name: (label_key(name) in NO_WORDS, name), default=None)
    attack = ATTACK if task == "binary" else None
    return [
        benign_class if name in harmless else name and (attack or name) for name in classes
    ], benign_class


def no_benign_class(labels: Sequence[str], benign: Sequence[str]) -> DataError:
    cause = f"no label is {listing(benign)}" if benign else "cannot tell which label is benign"
    return DataError(f"{cause} among {listing(sorted(labels))}; name it with benign=LABEL")
