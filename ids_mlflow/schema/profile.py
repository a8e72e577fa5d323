"""One column of a table: reads its cells, and gathers what they show in any order of rows."""

import re
from collections import Counter
from ipaddress import ip_network

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow.readers.chunk import Chunk
from ids_mlflow.readers.limits import MAX_DISTINCT_WORDS
from ids_mlflow.schema.cells import Numbers, distinct, number_words
from ids_mlflow.schema.names import ADDRESS, ROW_NUMBER, is_duration, is_measure
from ids_mlflow.schema.schema import IDENTIFIER, IGNORED, NUMBER, TEXT, TIME, Field

_ENOUGH_ROWS = 50  # fewer can look like a count or a clock by chance
_FEW_CODES = 64
_OCTET = r"(25[0-5]|2[0-4]\d|1?\d?\d)"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ t].*)?"
    r"|[\w ,]*\d[ t]\d\d?:\d\d(:\d\d[\w .+:-]*)?"
)
# Found anywhere in a text, as in `10.0.0.1:443` or `run-2024-03-05`.
_PACKED = {
    ADDRESS: re.compile(
        rf"(?<![\d.])(?<![a-z]/){_OCTET}(\.{_OCTET}){{3}}(?!\d)|([0-9a-f]{{1,4}}[:-]){{5}}[0-9a-f]{{2}}"
        r"|[0-9a-f]{4}::|::[0-9a-f]+\]?(:\d+)?$|([0-9a-f]{4}\.){2}[0-9a-f]{4}"
    ),
    "holds a time": re.compile(r"(19|20)\d\d[-/][01]\d[-/][0-3]\d|(?<!\d)\d\d:\d\d:\d\d(?!\d)"),
    "names a file": re.compile(r"\.(pcap|pcapng|csv|parquet|binetflow|log)(\.gz)?$"),
}
_PRIVATE = [ip_network(net) for net in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_LARGE = 1 << 24  # no Unix time, and no address written as one number, is smaller


class Profile:
    """`known` is what has been settled without the cells. Only training files teach."""

    def __init__(self, known: Field) -> None:
        self.known = known
        self.read_as = known.type  # else as the first cells suggest, which may mislead
        self.vocabulary: dict[str, int] = {}
        self.stray_words = 0
        self.ambiguous: str | None = None  # the first such number, with its place
        self.excess_words: Counter[str] = Counter()  # over numbers, by the role of the file
        self.filled = False
        self._cells: Counter[str] = Counter()
        self._only: float | None = None  # the column's one value so far; NaN once there are more
        self._low, self._high = np.inf, 0.0  # of the positive numbers
        self._codes: set[float] = set()  # the different numbers, while they are few
        self._file, self._in_file, self._in_table = "", _Count(), _Count()

    def read(self, chunk: Chunk, key: str, role: str) -> Numbers:
        cells = chunk.cells.get(key)
        if cells is None or (self._is_full and not self.known.is_feature):
            constant = self._only if role != "train" and self._only is not None else np.nan
            self._only = constant if role == "train" else self._only
            return Numbers(np.full(len(chunk), constant))
        if self.read_as is None:
            first = Numbers.of(cells)
            if role != "train" or not (first.words or first.count):
                return Numbers(np.full(len(cells), np.nan))
            self.read_as = TEXT if first.words > first.nonzero else NUMBER
        column = (
            self._words(cells, role) if self.read_as == TEXT else self._numbers(chunk, key, role)
        )
        if role == "train" and len(cells):
            self.filled = self.filled or not np.isnan(column.values).all()
            if self._only is None:
                self._only = float(column.values[0])
            if self.is_constant and not (column.values == self._only).all():
                self._only = np.nan
        return column

    @property
    def is_constant(self) -> bool:
        return self._only is not None and not np.isnan(self._only)

    @property
    def type(self) -> str | None:
        """Zeros do not count, as they often stand for no value."""
        if self.known.type or (not self.filled and not self._cells["words"]):
            return self.known.type
        # Among a few codes, as in 80, 443, ssh, dns, words are no slips even if they are fewer.
        weight = 4 if 0 < len(self._codes) <= _FEW_CODES else 1
        return TEXT if weight * self._cells["words"] > self._cells["nonzero"] else NUMBER

    def field(self) -> Field:
        """With the role that the cells show, where none is known."""
        name = self.known.name
        if self.type != self.read_as:  # they have to be read again first
            return Field(name, type=self.type)
        role, why = self._of_words() if self.read_as == TEXT else self._of_numbers(name)
        return Field(name, role, self.type, why=why)

    def _words(self, cells: pa.Array, role: str) -> Numbers:
        texts, which = distinct(cells)
        if role == "train" and not (self.known.type and self.known.role):
            numbers, counts = Numbers.of(pa.array(texts, pa.string())), np.bincount(which)
            self._note_codes(numbers.values)
            self._cells["words"] += int(counts[numbers.word_rows].sum())
            self._cells["nonzero"] += int(counts[numbers.dressed_rows].sum())
            self._cells["nonzero"] += int(counts[np.abs(numbers.values) > 0].sum())
        column = Numbers(number_words(texts, self.vocabulary, MAX_DISTINCT_WORDS)[which])
        if role == "train":
            self._cells["distinct"] = len(self.vocabulary)
        return column

    def _numbers(self, chunk: Chunk, key: str, role: str) -> Numbers:
        numbers = Numbers.of(chunk.cells[key])
        self.stray_words += numbers.words
        if numbers.dressed and not self.ambiguous:
            row = int(numbers.dressed_rows[0])
            self.ambiguous = f"{chunk.place(key, row)}: {chunk.cells[key][row].as_py()!r}"
        if role != "train":
            self.excess_words[role] += numbers.words - numbers.count
            return numbers
        self._cells.update(words=numbers.words, nonzero=numbers.nonzero, clocks=numbers.clocks)
        if self.known.role is None:
            self._measure(numbers, chunk.source)
        self._note_codes(numbers.values)
        return numbers

    def _note_codes(self, values: np.ndarray) -> None:
        if self.known.role is None and len(self._codes) <= _FEW_CODES:
            self._codes.update(pd.unique(values[~np.isnan(values)])[: _FEW_CODES + 1].tolist())

    def _measure(self, numbers: Numbers, file: str) -> None:
        values = numbers.values
        # Most columns are soon known to be no identifier, and then cost nothing more.
        if self._low >= _LARGE or numbers.clocks:
            positive = values[(values > 0) & (values < np.inf)]
            self._low = min(self._low, positive.min(initial=np.inf))
            self._high = max(self._high, positive.max(initial=0))
            self._cells["round"] += int(np.count_nonzero(positive % 100_000 == 0))
            self._cells["private"] += sum(
                int(np.count_nonzero((positive >= int(net[0])) & (positive <= int(net[-1]))))
                for net in _PRIVATE
            )
        if file != self._file:  # a count may begin anew in each file
            self._cells["counting"] += self._in_file.rows()
            self._file, self._in_file = file, _Count()
        self._in_file.add(values)
        self._in_table.add(values)

    def _of_numbers(self, name: str) -> tuple[str | None, str | None]:
        cells, low, high = self._cells, self._low, self._high
        most = cells["nonzero"] / 2
        if cells["clocks"] > most and not (is_duration(name) or high < 3600):
            return TIME, None
        if 2 * most < _ENOUGH_ROWS or is_measure(name):
            return None, None
        if max(cells["counting"] + self._in_file.rows(), self._in_table.rows()) > most:
            return IDENTIFIER, ROW_NUMBER
        if low < _LARGE or cells["round"] > most:
            return None, None
        # Unix time between 1995 and 2040, in seconds or their fractions.
        if high < 1.5 * low and any(8e8 < low / 1000**unit < 2.2e9 for unit in range(4)):
            return TIME, None
        return (IDENTIFIER, ADDRESS) if cells["private"] > most else (None, None)

    def _of_words(self) -> tuple[str | None, str | None]:
        words = sorted({*[*self.vocabulary][: self._cells["distinct"]]} - {"0"})
        sample = [word[:200] for word in words[:: len(words) // 1000 + 1]]
        if sum(bool(_DATE.fullmatch(word)) for word in sample) > 0.8 * len(sample):
            return TIME, None
        for why, pattern in _PACKED.items():
            if sum(bool(pattern.search(word)) for word in sample) > 0.5 * len(sample):
                return IDENTIFIER, why
        if self._is_full:
            return IGNORED, f"over {MAX_DISTINCT_WORDS:,} different texts"
        filled = self._cells["words"] + self._cells["nonzero"]
        if filled > _ENOUGH_ROWS and len(words) > 0.9 * filled:
            return IDENTIFIER, "nearly every row has its own text"
        return None, None

    @property
    def _is_full(self) -> bool:
        return self._cells["distinct"] >= MAX_DISTINCT_WORDS


class _Count:
    """Whether these numbers, once sorted, count the rows."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] | None = []

    def add(self, values: np.ndarray) -> None:
        if self._parts is not None:
            values = np.sort(values[~np.isnan(values)])
            with np.errstate(invalid="ignore"):
                may_count = (np.diff(values) >= 1).all() and (values % 1 == 0).all()
            self._parts.append(values)
            if not may_count:
                self._parts = None

    def rows(self) -> int:
        if not self._parts:
            return 0
        steps = np.diff(np.sort(np.concatenate(self._parts)))
        counts = len(steps) >= 10 and steps.min() >= 1 and np.median(steps) == 1
        return len(steps) + 1 if counts else 0
