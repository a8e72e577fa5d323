"""From a file's labels to the classes of a task."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from ids_mlflow.errors import DataError, SettingsError, listing, suggestion
from ids_mlflow.schema.labels import (
    BENIGN_WORDS,
    NO_WORDS,
    UNLABELLED_WORDS,
    VAGUELY_BENIGN,
    YES_WORDS,
    Patterns,
    label_key,
    label_word,
    near_equal,
    tidy_label,
)
from ids_mlflow.schema.layout import Layout

ATTACK_CLASS, BENIGN_CLASS = "Attack", "Benign"
# What a schema can say of a label, other than its class's name.
BENIGN, ATTACK, UNLABELLED, IGNORED = SIDES = ("benign", "attack", "unlabelled", "ignored")
Renames = Mapping[str, str | None]


class Meaning(NamedTuple):
    name: str | None = None  # of the class, before benign ones are merged
    side: str | None = None  # None: its name tells


Layer = Patterns[Meaning]


def from_schema(labels: Mapping[str, str]) -> Layer:
    def meaning(said: str) -> Meaning:
        # Attack and Benign are also the usual names of classes.
        word = said if said in (ATTACK_CLASS, BENIGN_CLASS) else said.lower()
        word = word.replace("unlabeled", UNLABELLED)
        return Meaning(side=word) if word in SIDES else Meaning(tidy_label(said))

    return Patterns({label: meaning(said) for label, said in labels.items()})


def from_renames(renames: Renames) -> Layer:
    return Patterns({old: Meaning(new, None if new else IGNORED) for old, new in renames.items()})


@dataclass(frozen=True)
class ClassRules:
    """The layout's families and the usual words, under what is stated. Later layers win."""

    layout: Layout = field(default_factory=Layout)
    task: str = "multiclass"
    layers: Sequence[Layer] = ()
    benign: Sequence[str] = ()  # if given, no other label is
    vouched: Collection[str] = ()  # the labels that a flag column shows to be benign

    def spelt(self, label: str) -> str:
        return self.layout.spellings.get(label, label)

    def family(self, label: str) -> str | None:
        return self.layout.families.get(self.spelt(label), self.spelt(label))

    def meaning(self, label: str) -> Meaning:
        spelt, name = self.spelt(label), self._usual_name(label)
        unlabelled = label_word(spelt) in UNLABELLED_WORDS or self.layout.unlabelled.get(spelt)
        side = UNLABELLED if unlabelled or not label else None
        for layer in self.layers:
            if key := layer.match(label, spelt, name):
                name, side = layer.exact[key].name or name, layer.exact[key].side
        if self._benign.match(label, spelt, name) and side != IGNORED:
            return Meaning(name or label, BENIGN)
        return Meaning(name, side if name or side == UNLABELLED else IGNORED)

    def is_label(self, label: str) -> bool:
        return self.meaning(label).side != UNLABELLED

    def is_stated(self, label: str) -> bool:
        return bool(self._benign.match(label)) or any(x.match(label) for x in self.layers)

    def sides(self, labels: Sequence[str]) -> list[str]:
        """Of each label, one of SIDES. Only all of them together tell whether a 0 is benign."""
        meanings = [*map(self.meaning, labels)]
        usual = self._usual_benign(meaning.name for meaning in meanings)
        known = [*labels, *(label for layer in self.layers for label in layer.exact)]
        has_plain_benign = not BENIGN_WORDS.isdisjoint(map(label_word, known))

        def side_of(label: str, name: str, side: str | None) -> str:
            if side in (UNLABELLED, IGNORED) or self._benign.match(label, self.spelt(label), name):
                return side or BENIGN
            own = name == self._usual_name(label)
            if own and not side and label_key(label) in self._vouched:
                return BENIGN
            if self.benign:
                return ATTACK
            # Beside a plainer word, this is how Python writes a missing label.
            if not side and label_word(label) == "none" and has_plain_benign:
                return UNLABELLED
            words = {label_word(name), label_word(self.family(label) or "") if own else ""}
            return side or self._stated_side(name) or (BENIGN if words & usual else ATTACK)

        return [
            side_of(label, name or "", side)
            for label, (name, side) in zip(labels, meanings, strict=True)
        ]

    def classes_of(
        self, labels: Sequence[str], benign_class: str | None = None
    ) -> tuple[list[str | None], str | None]:
        """Each label's class (None: left out); and the benign class, if it is given or occurs."""
        spellings: dict[str, str] = {}
        names = [self.meaning(label).name or "" for label in labels]
        for name in sorted(names):
            spellings.setdefault(label_key(name), name)
        pairs = [
            (spellings[label_key(n)], s) for n, s in zip(names, self.sides(labels), strict=True)
        ]
        attacks, harmless = ({n for n, side in pairs if side == s} for s in (ATTACK, BENIGN))
        if harmless and not benign_class:
            # Where only a flag shows which labels are benign, none of them is a name for all.
            general = [BENIGN_CLASS] * bool(self._vouched - {BENIGN})
            benign_class = min(
                [*sorted(harmless - attacks), *general] or [BENIGN_CLASS], key=_plainness
            )

        def class_of(name: str, side: str) -> str | None:
            if side != ATTACK:
                return benign_class if side == BENIGN else None
            # An attack cannot bear the benign class's name, as it could under another `benign`.
            clashes = label_key(name) == label_key(benign_class or "")
            return ATTACK_CLASS if clashes or self._is_binary else name

        return [class_of(*pair) for pair in pairs], benign_class

    def why_left_out(self, label: str) -> str:
        if self.is_label(label) and label_word(label) != "none":
            return f"label {label} is not a class of this task"
        pattern = self.layout.unlabelled.match(label) or ""
        return f"no label ({pattern if '*' in pattern else label})" if label else "no label"

    def describe(self, labels: Iterable[str]) -> dict[str, str]:
        """The `labels` of a schema that gives these labels the same classes."""
        labels, said = sorted(filter(None, labels), key=label_key), {}
        sides = dict(zip(labels, self.sides(labels), strict=True))
        benign_class = self.classes_of(labels)[1] or BENIGN_CLASS
        usual_names = {self._usual_name(label) for label in labels if sides[label] == BENIGN}
        sounds_benign = BENIGN_WORDS | VAGUELY_BENIGN | NO_WORDS
        sounds_benign |= {label_word(label) for label in labels if sides[label] == BENIGN}
        for label, side in sides.items():
            name = self.meaning(label).name or ""
            if side == ATTACK and label != name and label_word(name) not in sounds_benign:
                said[label] = name.capitalize() if name in SIDES else name
            elif side == BENIGN and benign_class not in {*usual_names, *SIDES}:
                said |= {label: benign_class, benign_class: BENIGN}
            else:  # what the layout leaves out of one task only is an attack all the same
                said[label] = ATTACK if side == IGNORED and not self._usual_name(label) else side
        return said

    def unmatched(self, names: Iterable[str], labels: Iterable[str]) -> list[str]:
        """The names or patterns that fit neither a label, nor its family, nor its class."""
        known = {
            name
            for label in labels
            for name in (label, self.spelt(label), self.family(label), self.meaning(label).name)
        }
        keys = {label_key(name) for name in known if name}
        absent = (name for name in names if label_key(name) not in keys)
        return [name for name in absent if not Patterns({name: True}).match(*keys)]

    @property
    def _is_binary(self) -> bool:
        return self.task in ("binary", "anomaly")

    def _usual_name(self, label: str) -> str | None:
        family = self.family(label)
        return label if self.task == "fine" or (self._is_binary and not family) else family

    def _stated_side(self, name: str) -> str | None:
        sides = (layer.exact.get(label_key(name), Meaning()).side for layer in self.layers[::-1])
        return next((side for side in sides if side in (BENIGN, ATTACK)), None)

    def _usual_benign(self, names: Iterable[str | None]) -> set[str]:
        """0 means benign in a flag, but not as one of many numbers, nor if 1 is said to."""
        keys = {label_key(name or "") for name in names}.union(*(x.exact for x in self.layers))
        is_flag = {key for key in keys if key.lstrip("-").isdigit()} <= {"0", "1"}
        inverted = BENIGN in map(self._stated_side, YES_WORDS)
        return BENIGN_WORDS | VAGUELY_BENIGN | (NO_WORDS if is_flag and not inverted else set())

    @cached_property
    def _benign(self) -> Patterns[bool]:
        return Patterns(dict.fromkeys(self.benign, True))

    @cached_property
    def _vouched(self) -> set[str]:
        return set(map(label_key, self.vouched))


def _plainness(name: str) -> tuple[bool, bool]:
    return label_word(name) not in BENIGN_WORDS, label_word(name) in NO_WORDS


def is_misspelt(name: str, others: Iterable[str]) -> bool:
    return any(name in pair for other in others for pair in near_equal([name, other]))


def no_such_label(parameter: str, name: str, labels: Iterable[str]) -> SettingsError:
    keys = {label_key(label): label for label in sorted(labels) if label}
    # Letter case does not count, but the advice is spelt as the data is.
    nearest = [keys[key] for key in get_close_matches(label_key(name), keys, n=1, cutoff=0.5)]
    remedy = suggestion(nearest[0] if nearest else "", keys.values())
    return SettingsError(f"{parameter}: no label is {name!r}; {remedy}")


def no_benign_class(labels: Iterable[str], benign: Sequence[str]) -> DataError:
    cause = f"no label is {listing(benign)}" if benign else "cannot tell which label is benign"
    return DataError(
        f"{cause} among {listing(sorted(filter(None, labels)))}; name it with benign=LABEL"
    )
