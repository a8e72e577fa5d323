"""Labels as text: one spelling for each, the usual words, and patterns that match them."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# All of these are compared without case, spaces and punctuation.
BENIGN_WORDS = set("benign normal normaltraffic benigntraffic legitimate legit".split())
BENIGN_WORDS |= set("noattack nonattack notattack nonmalicious notmalicious".split())
VAGUELY_BENIGN = {"clean", "none"}
# They say that a flow is an attack, but not which.
ATTACK_WORDS = set("attack malicious anomaly anomalous abnormal attacker victim suspicious".split())
UNLABELLED_WORDS = set(
    """unknown background na unlabeled unlabelled nolabel notlabeled notlabelled needmanuallabel
    unclassified undefined tbd""".split()
)
NO_WORDS, YES_WORDS = {"0", "false", "no"}, {"1", "true", "yes"}
TRUTH_WORDS = NO_WORDS | YES_WORDS
_BLANK = re.compile(r"-*|\?|nan|#?n/a|<na>|null|\(empty\)", re.IGNORECASE)


@lru_cache(maxsize=1 << 14)
def tidy_label(cell: str) -> str:
    """A label without what differs between copies of a file, its letter case aside.

    >>> tidy_label(" Web Attack \ufffd XSS."), tidy_label("1.0"), tidy_label("---")
    ('Web Attack - XSS', '1', '')
    """
    label = re.sub("[\x96\ufffd\u2010-\u2015]|\xef\xbf\xbd", "-", cell)
    label = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]", "", label)
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    label = re.sub(r"^(-?\d+)\.0+$", r"\1", label).rstrip(". ")
    return "" if _BLANK.fullmatch(label) else label


def label_key(label: str) -> str:
    return tidy_label(label).casefold()


def label_word(label: str) -> str:
    """For looking a label up among the usual words. A minus sign stays, so that -1 is not 1."""
    return re.sub(r"(?!^-\d)[\W_]", "", label_key(label))


class Patterns(Generic[T]):
    """Values by label, in any case. In a key, `*` stands for any text."""

    def __init__(self, values: Mapping[str, T] | None = None) -> None:
        self.exact = {label_key(str(name)): value for name, value in (values or {}).items()}
        self._wild = {
            key: re.compile(fnmatch.translate(re.sub(r"[?\[]", r"[\g<0>]", key)))
            for key in self.exact
            if "*" in key
        }

    def match(self, *labels: str | None) -> str | None:
        """The key for the first of these that has its own; else the first pattern that fits one."""
        keys = [label_key(label) for label in labels if label]
        wild = (name for name, fits in self._wild.items() if any(map(fits.match, keys)))
        return next((key for key in keys if key in self.exact), None) or next(wild, None)

    def get(self, label: str, default: Any = None) -> T:
        return self.exact[key] if (key := self.match(label)) else default


def near_equal(labels: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs that a slip of one letter, or only spaces and punctuation, set apart.

    >>> near_equal(["Backdoor", "Backdoors", "DoS-TCP", "DDoS-TCP", "Scan 1", "Scan 2", "Benign"])
    [('Backdoor', 'Backdoors')]
    """
    first: dict[str, str] = {}
    pairs = set()
    for label in sorted(labels):
        word = label_word(label).replace("ddos", "distributed")
        slips = (word[:at] + word[at + 1 :] for at, letter in enumerate(word) if letter.isalpha())
        # Short words differ by a letter on purpose.
        for form in {word, word.removesuffix("s"), *(slips if 5 < len(word) < 100 else ())}:
            if (other := first.setdefault(form, label)) != label:
                pairs.add((other, label))
    return sorted(pairs)
