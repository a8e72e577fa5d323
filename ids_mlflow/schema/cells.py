"""Cells to numbers or to words, by the same rules in training and in scoring."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ids_mlflow.readers.words import PLAIN_NUMBER, category_key, plain_word

# In a matrix of values, the bits of a NaN tell what stood in the cell, if it was not blank.
WORD, DRESSED = np.uint32(0xFFC00001), np.uint32(0xFFC00002)
_NO_ROWS = np.empty(0, int)
_TRUTHS = {"true": 1.0, "false": 0.0}
# As nfdump prints large counts, and as it and pandas print durations.
_SCALED = re.compile(r"(\d+(?:\.\d+)?) ([KMGT])")
_CLOCK = re.compile(r"(?:(\d+) ?d(?:ays?)?,? )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
# 1,250 or 1 250 or (12) or 12- or 12 ms: meant as a number, but which?
_DRESSED_NUMBER = re.compile(
    r"(?!\d+(\.\d+){3}$)"  # an address is not
    r"[-+(]?\d+(([.,' ]\d{3})+([.,]\d+)?|[.,]\d+)?(e[-+]?\d+)?(\)|-|%| [^\W\d_][\w/]{0,6})?"
)


def distinct(array: pa.Array) -> tuple[list[str], np.ndarray]:
    """The different cells as text, and which of them each row has."""
    encoded = array.cast(pa.string()).fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


@dataclass
class Numbers:
    """A column read as numbers. Blanks and words are NaN."""

    values: np.ndarray
    word_rows: np.ndarray = field(default_factory=lambda: _NO_ROWS)
    dressed_rows: np.ndarray = field(default_factory=lambda: _NO_ROWS)
    clocks: int = 0  # cells like 00:01:04.5, which are read as seconds

    @classmethod
    def of(cls, array: pa.Array) -> "Numbers":
        if isinstance(array, pa.NumericArray) and not pa.types.is_temporal(array.type):
            # For a flow or two, Arrow's cast takes longer to start than NumPy's to finish.
            return cls(array.to_numpy(zero_copy_only=False).astype(np.float64, copy=False))
        try:
            return cls(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            text = pc.utf8_trim_whitespace(array.cast(pa.string()))
        plain = pc.match_substring_regex(text, f"^{PLAIN_NUMBER}$")
        values = pc.if_else(plain, text, None).cast(pa.float64())
        values = values.to_numpy(zero_copy_only=False, writable=True)
        odd = np.flatnonzero(np.isnan(values))
        cells, which = distinct(text.take(odd))
        words = [plain_word(cell).replace("\N{MINUS SIGN}", "-") for cell in cells]
        values[odd] = np.array([*map(_number, cells, words)])[which]
        clocks = np.array([":" in word for word in words], bool)[which] & ~np.isnan(values[odd])
        unread = np.isnan(values[odd]) & np.array([bool(word) for word in words], bool)[which]
        dressed = (
            unread & np.array([bool(_DRESSED_NUMBER.fullmatch(w)) for w in words], bool)[which]
        )
        return cls(values, odd[unread & ~dressed], odd[dressed], int(clocks.sum()))

    @property
    def words(self) -> int:
        return len(self.word_rows)

    @property
    def dressed(self) -> int:
        return len(self.dressed_rows)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values))) + self.dressed

    @property
    def nonzero(self) -> int:
        return int(np.count_nonzero(np.abs(self.values) > 0)) + self.dressed


def number_words(
    cells: list[str],
    vocabulary: dict[str, int],
    most: float = np.inf,
    spell: Callable[[str], str] = category_key,
) -> np.ndarray:
    """Each cell's number in the vocabulary, which grows up to `most` words. Blanks are NaN."""
    codes = [
        vocabulary.setdefault(word, len(vocabulary))
        if word and len(vocabulary) < most
        else vocabulary.get(word, np.nan)
        for word in map(spell, cells)
    ]
    return np.array(codes, np.float32)


def as_rows(columns: list[Numbers]) -> np.ndarray:
    """Columns as a float32 matrix, in which equal values have equal bits."""
    with np.errstate(over="ignore"):
        values = np.array([column.values for column in columns], np.float32)
    values += 0  # -0.0 becomes 0.0
    values[np.isnan(values)] = np.nan
    for at, column in enumerate(columns):
        if column.words or column.dressed:
            bits = values[at].view(np.uint32)
            bits[column.word_rows], bits[column.dressed_rows] = WORD, DRESSED
    return np.ascontiguousarray(values.T)


def _number(cell: str, word: str) -> float:
    if scaled := _SCALED.fullmatch(cell):
        return float(scaled[1]) * 1000.0 ** ("KMGT".index(scaled[2]) + 1)
    if clock := _CLOCK.fullmatch(word):
        days, hours, minutes, seconds = map(float, clock.groups(0))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    try:
        return float(int(word, 16) if word.startswith("0x") else word)
    except (ValueError, OverflowError):
        return _TRUTHS.get(word, np.nan)
