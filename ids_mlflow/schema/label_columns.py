"""Which columns hold the label: judged by their names, and by how their cells go together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ids_mlflow.errors import DataError
from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.limits import MAX_LABELS
from ids_mlflow.schema.cells import distinct
from ids_mlflow.schema.classes import (
    ATTACK,
    ATTACK_CLASS,
    BENIGN,
    BENIGN_CLASS,
    UNLABELLED,
    ClassRules,
)
from ids_mlflow.schema.labels import (
    ATTACK_WORDS,
    BENIGN_WORDS,
    TRUTH_WORDS,
    VAGUELY_BENIGN,
    YES_WORDS,
    label_key,
    label_word,
)
from ids_mlflow.schema.names import is_question, is_vague, label_rank, may_be_label, says_benign

_FLAG_WORDS = ATTACK_WORDS | BENIGN_WORDS | VAGUELY_BENIGN | TRUTH_WORDS
# Of the rows that either column calls an attack, the share on which two copies of a label differ.
_NOISE = 0.05
_UNRELATED = 0.2  # as a total variation distance


def candidates(names: Mapping[str, str]) -> list[str]:
    """The keys of the columns whose names suggest the label, the likeliest first."""
    ranks = {key: rank for key, name in names.items() if (rank := label_rank(name)) is not None}
    found = ranks or {key: 0 for key, name in names.items() if may_be_label(name)}
    return sorted(found, key=lambda key: (found[key], key))


def in_words(column: str, label: str) -> str:
    """A flag's yes or no as Benign or Attack, whichever way round the column's name has it."""
    if label_key(label) not in TRUTH_WORDS:
        return label
    return BENIGN_CLASS if (label_key(label) in YES_WORDS) == says_benign(column) else ATTACK_CLASS


@dataclass
class LabelCounts:
    """How often each combination of the candidates' labels occurs."""

    rows: Counter[frozenset[tuple[str, str]]] = field(default_factory=Counter)
    labels: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, chunk: Chunk, keys: Iterable[str]) -> None:
        joint, columns = np.zeros(len(chunk), np.int64), []
        for key in keys:
            if not self.has_too_many(key):
                cells, which = distinct(chunk.cells[key])
                labels = [*map(label_key, cells[: 4 * MAX_LABELS])]  # room for spellings
                self.labels[key].update(labels)
                if len(labels) == len(cells) and not self.has_too_many(key):
                    columns.append((key, labels, which))
                    joint = (
                        np.unique(joint * len(cells) + which, return_inverse=True)[1]
                        if len(columns) > 1
                        else which.astype(np.int64)
                    )
        examples = np.zeros(joint.max(initial=-1) + 1, int)
        examples[joint] = np.arange(len(joint))
        for row, count in zip(examples.tolist(), np.bincount(joint).tolist(), strict=True):
            self.rows[frozenset((key, labels[which[row]]) for key, labels, which in columns)] += (
                count
            )

    def update(self, other: "LabelCounts") -> None:
        self.rows += other.rows
        for key, labels in other.labels.items():
            self.labels[key] |= labels

    def has_too_many(self, key: str) -> bool:
        return len(self.labels[key]) > MAX_LABELS

    def pairs(self, one: str, other: str) -> Counter[tuple[str, str]]:
        found: Counter[tuple[str, str]] = Counter()
        for row, count in self.rows.items():
            cells = dict(row)
            found[cells.get(one, ""), cells.get(other, "")] += count
        return found


class Choice(NamedTuple):
    label: str
    flag: str | None = None  # says only benign or attack, and fills the label's blanks
    vouched: tuple[str, ...] = ()  # the labels that the flag shows to be benign
    notes: tuple[str, ...] = ()
    mixed: tuple[str, ...] = ()  # the labels on whose rows the flag says now this, now that
    details: bool = False  # the label column has no benign word, so the flag tells the sides


@dataclass
class _Column:
    key: str
    name: str
    labels: set[str]
    is_attack: dict[str, bool]  # by label; empty if the labels do not tell

    @classmethod
    def of(cls, key: str, name: str, found: set[str], rules: ClassRules) -> "_Column":
        labels = sorted(filter(rules.is_label, found))
        usual = replace(rules, layers=(), benign=())
        # A user who calls an attack benign does not make the columns disagree.
        readings = [(usual, [in_words(name, label) for label in labels]), (rules, labels)]
        if not {*labels} <= TRUTH_WORDS:
            readings[0] = (usual, labels)
        elif any(map(rules.is_stated, labels)) and not is_question(name):
            readings.reverse()
        for reading, read in readings:
            sides = reading.sides(read)
            if BENIGN in sides or {*map(label_word, labels)} <= _FLAG_WORDS:
                told = zip(labels, sides, strict=True)
                is_attack = {label: s != BENIGN for label, s in told if s != UNLABELLED}
                return cls(key, name, {*is_attack}, is_attack)
        return cls(key, name, {*labels}, {})

    @property
    def is_flag(self) -> bool:
        return {*map(label_word, self.labels)} <= _FLAG_WORDS

    @property
    def is_yes_or_no(self) -> bool:
        return self.labels <= TRUTH_WORDS

    @property
    def is_plausible(self) -> bool:
        words = {*map(label_word, self.labels)}
        return bool(words & {ATTACK, *BENIGN_WORDS} if is_vague(self.name) else words)


def choose_label(
    counts: LabelCounts,
    names: Mapping[str, str],
    rules: ClassRules,
    label: str | None = None,
    flag: str | None = None,
    listed: Iterable[str] = (),
) -> Choice | None:
    """Among the candidates in `names`, the likeliest first. `label` and `flag` are taken as given.

    Columns that a layout has `listed` need no plausible labels.
    """
    given = {label, flag} - {None}
    columns = [
        _Column.of(key, name, set() if counts.has_too_many(key) else counts.labels[key], rules)
        for key, name in names.items()
    ]
    columns = [
        c for c in columns if c.key in given or c.is_plausible or (c.labels and c.key in listed)
    ]
    # One word throughout tells nothing, where another column has several.
    columns = [
        c for c in columns if c.key in given or len(c.labels) > 1 or not is_vague(c.name)
    ] or columns
    if not columns:
        return None
    notes = []
    for sure in [c for c in columns if c.is_attack and not is_vague(c.name)][:1]:
        for vague in [c for c in columns if is_vague(c.name) and c.key not in {*given, *listed}]:
            if _is_unrelated(vague, sure, counts):
                columns.remove(vague)
                notes.append(f"{vague.name} is no label, as it is unrelated to {sure.name}")
    told = [column for column in columns if column.is_attack]
    anchor = min(told, key=lambda c: (c.key != label, c.key != flag, c.is_yes_or_no), default=None)
    if anchor is None:
        return Choice(label or columns[0].key, flag)

    kept = []
    for column in columns:
        relation, differing = _relation(column, anchor, counts)
        if relation == "same" or column.key in given:
            kept.append(column)
            if differing and column.is_attack:
                notes.append(f"{anchor.name} and {column.name} disagree on {differing:,} rows")
        elif label:
            continue
        elif relation == "inverse" and not column.is_attack and anchor.is_yes_or_no:
            raise DataError(
                f"column {column.name!r} names attacks where {anchor.name!r} says benign; if 1 "
                f"means benign there, give benign=1, and else label={anchor.name}"
            )
        elif relation == "other" and (
            column.is_attack or columns.index(column) < columns.index(anchor)
        ):
            raise DataError(
                f"the columns {anchor.name!r} and {column.name!r} may each be the label, and they "
                f"disagree on {differing:,} rows; name the right one with label=COLUMN"
            )
    if label and not any(c.is_attack and c.key == label for c in kept):
        own = next(c for c in kept if c.key == label)
        if _relation(own, anchor, counts)[0] != "same" and not flag:
            return Choice(label)

    # Names go before a flag, and words before 0 and 1.
    best = min(
        kept,
        key=lambda c: (c.key != label, c.key == flag, c.is_flag, not c.is_attack, c.is_yes_or_no),
    )
    flags = [c for c in kept if c is not best and (c.key == flag or (c.is_flag and not flag))]
    if not flags:
        return Choice(best.key, notes=(*notes,))
    if {*map(label_word, best.labels)} & (BENIGN_WORDS | VAGUELY_BENIGN):
        return Choice(best.key, flags[0].key, (BENIGN_CLASS,), (*notes,))
    # The column only gives details, so each row's flag says on which side it is.
    sides = _sides_by_label(best, flags[0], counts)
    mixed = sorted(name for name, rows in sides.items() if name and min(rows))
    vouched = sorted(name for name, rows in sides.items() if name and not rows[True])
    vouched = [] if best.is_attack else vouched
    return Choice(best.key, flags[0].key, (BENIGN_CLASS, *vouched), (*notes,), (*mixed,), True)


def overruled(
    counts: LabelCounts, choice: Choice, flag_name: str, rules: ClassRules
) -> set[tuple[str, bool]]:
    """The labels that give way to a flag that says otherwise, with whether it says attack there.

    `rules` have what training vouched for. What the user says of a label stands.
    """
    if not (choice.flag and choice.details):
        return set()
    labels = sorted(filter(rules.is_label, counts.labels[choice.label]))
    flag = _Column.of(choice.flag, flag_name, counts.labels[choice.flag], rules)
    rows = _sides_by_label(_Column(choice.label, "", {*labels}, {}), flag, counts)
    told = bool(rules.benign) and any(map(rules.is_stated, labels))  # so no other is benign
    contrary = {BENIGN: True} | ({} if told else {ATTACK: False})
    return {(label, False) for label in choice.mixed} | {
        (label, contrary[side])
        for label, side in zip(labels, rules.sides(labels), strict=True)
        if side in contrary and rows[label][contrary[side]] and not rules.is_stated(label)
    }


def _sides_by_label(column: _Column, anchor: _Column, counts: LabelCounts) -> dict[str, list[int]]:
    """For each of the column's labels, and for none, the anchor's benign rows and attacks."""
    sides: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for (own, other), count in counts.pairs(column.key, anchor.key).items():
        if other in anchor.is_attack:
            sides[own if own in column.labels else ""][anchor.is_attack[other]] += count
    return sides


def _is_unrelated(column: _Column, anchor: _Column, counts: LabelCounts) -> bool:
    """Whether the column is spread about alike over the anchor's benign rows and its attacks."""
    rows = np.array([[0, 0], *_sides_by_label(column, anchor, counts).values()])
    if not rows.sum(axis=0).all():
        return False
    return bool(np.abs(np.diff(rows / rows.sum(axis=0))).sum() / 2 < _UNRELATED)


def _relation(column: _Column, anchor: _Column, counts: LabelCounts) -> tuple[str, int]:
    """Whether the column says the `same` as the anchor, the `inverse` or something `other`.

    With it, the number of rows that speak against the first.
    """
    sides = _sides_by_label(column, anchor, counts)
    blank = sides.pop("", [0, 0])
    benign, attacks = np.sum([[0, 0], *sides.values()], axis=0).tolist()
    if column.is_attack:
        differing = sum(rows[not column.is_attack[name]] for name, rows in sides.items())
        either = attacks + sum(rows[0] for name, rows in sides.items() if column.is_attack[name])
        if differing <= _NOISE * either or differing == 1:
            return "same", differing
        inverse = column.is_yes_or_no and differing >= (1 - _NOISE) * (benign + attacks)
        return "inverse" if inverse else "other", differing
    if attacks <= _NOISE * benign and blank[1] > blank[0] and blank[1] > attacks:
        return "inverse", benign
    mixed = sum(map(min, sides.values()))
    # Labels that hardly repeat would fit any column.
    fits = mixed <= _NOISE * min(benign, attacks) or (
        benign <= _NOISE * attacks and blank[0] > benign
    )
    return "same" if fits and 4 * len(sides) <= benign + attacks + 4 else "other", mixed
