"""Cells to numbers or to words, by the same rules in training and in scoring."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.words import plain_word
from ids_mlflow.errors import DataError

_STRAY_WORDS = 20  # so many words in a numeric column are still taken for mishaps
_TRUTHS = {"true": 1.0, "false": 0.0}
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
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
    words: int = 0
    dressed: int = 0
    first_dressed: int = 0

    @classmethod
    def of(cls, array: pa.Array) -> "Numbers":
        try:
            return cls(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            text = pc.utf8_trim_whitespace(array.cast(pa.string()))
        plain = pc.match_substring_regex(text, _PLAIN_NUMBER)
        values = pc.if_else(plain, text, None).cast(pa.float64())
        values = values.to_numpy(zero_copy_only=False, writable=True)
        odd = np.flatnonzero(np.isnan(values))
        cells, which = distinct(text.take(odd))
        words = [plain_word(cell).replace("\N{MINUS SIGN}", "-") for cell in cells]
        values[odd] = np.array([_number(word) for word in words])[which]
        unread = np.isnan(values[odd]) & np.array([bool(word) for word in words], bool)[which]
        dressed = (
            unread & np.array([bool(_DRESSED_NUMBER.fullmatch(w)) for w in words], bool)[which]
        )
        first = int(odd[dressed][0]) if dressed.any() else 0
        return cls(values, int((unread & ~dressed).sum()), int(dressed.sum()), first)

    @property
    def count(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values))) + self.dressed


def read_numbers(chunk: Chunk, key: str, settled: bool = True) -> Numbers:
    """`settled` says that training has found the column numeric."""
    numbers = Numbers.of(chunk.cells[key])
    if numbers.words:
        chunk.stray_words[chunk.names[key]] += numbers.words
        if settled and numbers.words > max(numbers.count, _STRAY_WORDS):
            raise DataError(
                f"{chunk.source}: column {chunk.names[key]!r} holds words where training had "
                "numbers; write it the same way, or train without it"
            )
    if numbers.dressed:
        row = numbers.first_dressed
        raise DataError(
            f"{chunk.place(key, row)}: {chunk.cells[key][row].as_py()!r} is ambiguous as a number; "
            "write numbers plainly, without units or thousands separators, or drop the column"
        )
    return numbers


def read_words(array: pa.Array, vocabulary: dict[str, int], most: float = np.inf) -> np.ndarray:
    """Each cell's number in the vocabulary, which grows up to `most` words. Blanks are NaN."""
    cells, which = distinct(array)
    codes = [
        vocabulary.setdefault(word, len(vocabulary))
        if word and len(vocabulary) < most
        else vocabulary.get(word, np.nan)
        for word in map(plain_word, cells)
    ]
    return np.array(codes, np.float32)[which]


def as_rows(columns: list[np.ndarray]) -> np.ndarray:
    """Columns as a float32 matrix, in which equal values have equal bits."""
    with np.errstate(over="ignore"):
        values = np.array(columns, np.float32)
    values += 0  # -0.0 becomes 0.0
    values[np.isnan(values)] = np.nan
    return np.ascontiguousarray(values.T)


def _number(word: str) -> float:
    try:
        return float(int(word, 16) if word.startswith("0x") else word)
    except (ValueError, OverflowError):
        return _TRUTHS.get(word, np.nan)
