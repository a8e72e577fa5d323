"""Which rows and columns of a table are used, and each row's class."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ids_mlflow._utils.parallel import blocks
from ids_mlflow.errors import DataError, SettingsError, listing
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.preprocessing.second_labels import one_hot_labels, second_label
from ids_mlflow.preprocessing.table import Table
from ids_mlflow.readers.limits import MAX_CLASSES
from ids_mlflow.schema.classes import (
    ATTACK_CLASS,
    BENIGN_CLASS,
    ClassRules,
    no_benign_class,
    no_such_label,
)
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.labels import TRUTH_WORDS, Patterns, label_key, near_equal
from ids_mlflow.schema.names import says_benign, words_of
from ids_mlflow.schema.schema import SECOND_LABEL, Schema
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import known_field
from ids_mlflow.settings import Settings

SAMPLE_CELLS = 4_000_000
_MAY_BE_BENIGN = {"benign", "normal", "legitimate", "background"}


@dataclass
class Cleaned:
    rules: ClassRules
    classes: list[str]  # the benign one first
    benign_labels: list[str]
    y: np.ndarray  # -1 for a row that is left out
    columns: list[int]
    dropped: Counter[str]
    notes: list[str]

    def drop(self, rows: np.ndarray, reason: str) -> None:
        self.dropped[reason] += int(np.count_nonzero(self.y[rows] >= 0))
        self.y[rows] = -1


def clean(table: Table, settings: Settings, stated: Stated, without: Sequence[str] = ()) -> Cleaned:
    """`without` names the columns that have turned out to be second labels."""
    rules = replace(stated.classes(table.layout, settings.task), vouched=table.vouched)
    notes = stated.check_labels(rules, table.labels)
    if settings.task == "anomaly":
        of_label, benign = _anomaly_classes(table, rules, settings.contamination), BENIGN_CLASS
    else:
        of_label, benign = _classes(table, rules)
    classes = sorted(
        {name for name in of_label if name}, key=lambda name: (name != benign, name.casefold())
    )
    numbers = {name: number for number, name in enumerate(classes)}
    y = np.array([numbers.get(name or "", -1) for name in of_label], np.int16)[table.label]
    dropped, counts = Counter(table.skipped), np.bincount(table.label, minlength=len(of_label))
    for label, name, count in zip(table.labels, of_label, counts.tolist(), strict=True):
        if name is None:
            dropped[rules.why_left_out(label)] += count

    left_out = {*table.left_out, *without}
    columns = [at for at, column in enumerate(table.columns) if column.name not in left_out]
    if not columns:
        raise DataError("no column is left as a feature; name some with keep=")
    benign_labels = [
        label
        for label, name in zip(table.labels, of_label, strict=True)
        if name == benign and rules.is_label(label)
    ]
    notes += _doubts(table, rules, of_label, benign_labels, y)
    cleaned = Cleaned(rules, classes, benign_labels, y, columns, dropped, notes)
    if settings.task == "anomaly":
        cleaned.classes = [BENIGN_CLASS, ATTACK_CLASS]
    if settings.non_finite == "drop":
        numeric = [at for at in columns if table.columns[at].vocabulary is None]
        finite = np.concatenate(
            [
                np.isfinite(table.flows(b, numeric).values).all(axis=1)
                for b in blocks(len(table), len(numeric))
            ]
        )
        cleaned.drop(~finite & ~table.has_role("test"), "missing or infinite value")
    return cleaned


def _classes(table: Table, rules: ClassRules) -> tuple[list[str | None], str]:
    given = [table.labels[at] for at in np.unique(table.label[table.has_role("train")])]
    if len(real := [*filter(rules.is_label, given)]) < 2:
        others = listing(sorted({*given} - {*real, ""}))
        raise DataError(
            (f"every row has the label {real[0]!r}" if real else "no row has a label")
            + (f", but for {others}, which is taken for none" if others else "")
            + "; training needs benign flows and attacks"
            + (", so say with benign= or label_map what that is" if others else "")
            + "; task=anomaly learns from benign or unlabelled flows alone"
        )
    of_label, benign = rules.classes_of(table.labels)
    if benign is None:
        raise no_benign_class(table.labels, rules.benign)
    if len({*of_label} - {None}) > MAX_CLASSES:
        raise DataError(
            f"column {table.schema.label_column!r} has over {MAX_CLASSES} different labels, which "
            "is the limit; merge them with label_map, or name the right column with label=COLUMN"
        )
    return of_label, benign


def _anomaly_classes(table: Table, rules: ClassRules, contamination: float) -> list[str | None]:
    """Unlabelled flows count as benign, unless others are known to be and none may be attacks."""
    classes = rules.classes_of(table.labels, BENIGN_CLASS)[0]
    given = np.unique(table.label[table.has_role("train")])
    if contamination or not any(classes[at] == BENIGN_CLASS for at in given):
        labelled = map(rules.is_label, table.labels)
        classes = [c if known else BENIGN_CLASS for c, known in zip(classes, labelled, strict=True)]
    if not any(classes[at] == BENIGN_CLASS for at in given):
        raise no_benign_class(table.labels, rules.benign)
    return classes


def _doubts(
    table: Table, rules: ClassRules, classes: list[str | None], benign: list[str], y: np.ndarray
) -> Iterator[str]:
    """What the user should check in how the labels were read."""
    named = zip(table.labels, classes, strict=True)
    class_of = {label: name for label, name in named if name and rules.is_label(label)}
    if pairs := [f"{a} and {b}" for a, b in near_equal(class_of) if class_of[a] != class_of[b]]:
        yield f"Near-equal labels, which label_map can merge: {listing(pairs)}"
    attacks = sorted(x for x in class_of.keys() - {*benign} if not rules.is_stated(x))
    if doubtful := [label for label in attacks if _MAY_BE_BENIGN & {*words_of(label)}]:
        yield f"Taken for attacks, unless benign= names them: {listing(doubtful)}"
    guessed = [
        name for name in benign if label_key(name) in TRUTH_WORDS and not rules.is_stated(name)
    ]
    if guessed and not says_benign(table.schema.label_column):
        share = np.count_nonzero(y == 0) / np.count_nonzero(y >= 0)
        yield (
            f"The label {guessed[0]}, on {share:.0%} of the flows, is taken for benign; if it "
            "marks the attacks, name the other with benign="
        )


def second_labels(table: Table, train: Part, columns: Sequence[int]) -> dict[str, str]:
    """Those of these columns that give the label away in the training rows, with the reason."""
    rows, y, _ = train.take(train.rows < len(table)).sample(SAMPLE_CELLS // len(table.columns))
    flows, labels = table.flows(rows, [*columns]), table.label[rows]
    one_hot = one_hot_labels(flows, y > 0)
    return dict.fromkeys(one_hot, "a second label column: it marks one attack") | {
        column.name: f"a second label column: {why}"
        for column, values in zip(flows.columns, flows.values.T, strict=True)
        if (why := second_label(column, values, y > 0, labels, table.labels))
    }


def unlisted(table: Table, columns: Sequence[int]) -> dict[str, int]:
    """By key, those that the layout does not vouch for."""
    listed = {key for key, column in table.layout.columns.items() if column.is_feature}
    return {table.columns[at].key: at for at in columns if table.columns[at].key not in listed}


def kept_labels(prepared: Prepared, keep: Sequence[str]) -> list[str]:
    """The features that give the label away, and are used only because the user says so."""
    table, said = prepared.table, {*prepared.table.kept, *map(column_key, keep)}
    kept = [at for key, at in unlisted(table, prepared.columns).items() if key in said]
    found = second_labels(table, prepared.train, kept) if kept else {}
    columns = [table.columns[at] for at in kept]
    usual = {c.key: known_field(c.key, c.name, Schema(), table.layout).role for c in columns}
    return [c.name for c in columns if c.name in found or usual[c.key] == SECOND_LABEL]


def held_out_rows(table: Table, cleaned: Cleaned, names: Sequence[str]) -> np.ndarray:
    """A mask of the rows with one of these attack labels or classes."""
    held = np.zeros(len(table), bool)
    for name in names:
        wanted = Patterns({name: True})
        labels = [bool(wanted.match(label, cleaned.rules.spelt(label))) for label in table.labels]
        classes = [bool(wanted.match(each)) for each in cleaned.classes]
        if not any(labels + classes):
            raise no_such_label("holdout", name, table.labels)
        held |= (
            np.array(labels)[table.label] if any(labels) else np.array([*classes, False])[cleaned.y]
        )
    if (cleaned.y[held] == 0).any():
        raise SettingsError("holdout takes attack labels, not the benign one")
    return held
