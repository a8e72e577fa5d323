"""Raw values to finite, scaled features."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import compress
from typing import Self

import numpy as np

from ids_mlflow.errors import DataError, listing
from ids_mlflow.preprocessing.table import Column, Flows
from ids_mlflow.schema.cells import DRESSED, WORD

MAX_FEATURES = 4096
# Standardised values are cut off here, so that a rare feature cannot drown the others.
_SPREAD = 12.0
_HUGE = 1e15  # without clipping, so that nothing overflows
# The share of its columns that a flow may lack beyond what training has shown.
_MAY_LACK = 0.15
# A training row that lacks more of its columns is a slip, unless such rows are more than a few.
_NEARLY_BLANK, _FEW_ROWS, _FEW_SHARE = 2 / 3, 2, 0.0005


class Encoder:
    """Scales numbers and encodes text, by what it saw in the training rows.

    A number beyond the training range, infinity included, counts as the nearest end of that range.
    Without `clip` only infinity does, since to a novelty score such a number is the plainest sign.
    A missing number counts as zero, and its column gets a `missing` feature if training had such
    cells. An unknown category is all zeros when one-hot, and one below the first when ordinal.

    Attributes
    ----------
    features_ : the name of each feature
    column_of_ : for each feature, the position of the column that it comes from
    always_filled_ : a mask of the columns in which every training row had a value
    had_words_ : a mask of the numeric columns in which some training row had a word
    most_blanks_ : the most values that a training row lacked

    The last three, and the `missing` features, pass over empty rows and a few nearly blank ones.
    """

    def __init__(
        self,
        *,
        encoding: str = "one-hot",
        scaling: str = "log",
        max_categories: int = 100,
        clip: bool = True,
    ) -> None:
        self.encoding = encoding
        self.scaling = scaling
        self.max_categories = max_categories
        self.clip = clip

    def fit(self, blocks: Iterable[Flows]) -> Self:
        """Learn from the training rows, given in blocks of any size."""
        rows, blanks = 0, _Blanks()
        for flows in blocks:
            values, columns = flows.values, flows.columns
            if not rows:
                low, high = np.full((2, len(columns)), [[np.inf], [-np.inf]], np.float32)
                total, squares, counted = np.zeros((3, len(columns)))
                counts = {
                    at: np.zeros(len(column.vocabulary) + 1, np.int64)
                    for at, column in enumerate(columns)
                    if column.vocabulary is not None
                }
            rows += len(values)
            for at, count in counts.items():
                count += np.bincount(_codes(values[:, at], len(count) - 1), minlength=len(count))
            blank = np.isnan(values)
            if blank.any():
                blanks.add(values, blank)
                values = np.where(blank, 0, values)
            finite = np.isfinite(values)
            low = np.minimum(low, values.min(axis=0, where=finite, initial=np.inf))
            high = np.maximum(high, values.max(axis=0, where=finite, initial=-np.inf))
            squashed = _signed_log(np.where(finite, values, 0)).astype(np.float64)
            total += squashed.sum(axis=0)
            squares += np.einsum("ij,ij->j", squashed, squashed)
            counted += finite.sum(axis=0)

        self.keys_ = [column.key for column in columns]
        self.names_ = [column.name for column in columns]
        self.categories_ = [
            self._most_frequent(column, counts[at]) if at in counts else None
            for at, column in enumerate(columns)
        ]
        self.low_, self.high_ = np.where(counted > 0, [low, high], 0).astype(np.float32)
        if self.scaling == "log":
            centre = total / np.maximum(counted, 1)
            spread = np.sqrt(np.maximum(squares / np.maximum(counted, 1) - centre**2, 0))
        else:
            centre, spread = self.low_, self.high_.astype(np.float64) - self.low_
        varies = (self.high_ > self.low_) & (spread > 1e-30)
        self.centre_ = centre.astype(np.float32)
        self.gain_ = np.where(varies, 1 / np.maximum(spread, 1e-30), not self.clip).astype(
            np.float32
        )
        self.most_blanks_, had_blanks, self.had_words_ = blanks.usual(rows, len(columns))
        self.always_filled_ = ~had_blanks
        self._lay_out(had_blanks)
        return self

    def transform(self, flows: Flows) -> np.ndarray:
        values = flows.values
        blank = np.isnan(values)
        filled = np.where(blank, 0, values) if blank.any() else values
        scaled = np.maximum(filled, self.low_)
        np.minimum(scaled, self.high_, out=scaled)
        if not self.clip:
            np.clip(filled, -_HUGE, _HUGE, out=scaled, where=np.isfinite(filled))
        if self.scaling == "log":
            scaled = _signed_log(scaled)
        scaled -= self.centre_
        scaled *= self.gain_
        reach = _SPREAD if self.clip else _HUGE
        features = np.clip(scaled, -reach, reach, out=scaled)
        if len(self.column_of_) > values.shape[1]:
            features = features.take(self.column_of_, axis=1)
        features[:, self.indicators_] = blank[:, self.column_of_[self.indicators_]]
        for at, categories in enumerate(self.categories_):
            if categories is not None:
                which = self._which_category(flows, at)
                start = int(np.searchsorted(self.column_of_, at))
                if self.encoding == "ordinal":
                    features[:, start] = which / np.float32(max(len(categories) - 1, 1))
                else:
                    features[:, start : start + len(categories)] = 0
                    known = np.flatnonzero(which >= 0)
                    features[known, start + which[known]] = 1
        return features

    def numeric(self) -> np.ndarray:
        """A mask of the features that are numbers, rather than categories or marks of a blank."""
        numeric = np.array([words is None for words in self.categories_])[self.column_of_]
        numeric[self.indicators_] = False
        return numeric

    def constants(self) -> dict[str, str]:
        """By key, the one cell of each column that training never saw vary."""
        found = zip(self.keys_, self.categories_, self.low_.tolist(), self.high_, strict=True)
        widths = np.bincount(self.column_of_)  # a column that had blanks has a feature for them
        return {
            key: words[0] if words else repr(low)
            for (key, words, low, high), width in zip(found, widths, strict=True)
            if low == high and (len(words) == 1 if words else width == 1)
        }

    def unscorable(self, flows: Flows) -> dict[int, str]:
        """By position, the flows whose features would be a guess, each with `reason: detail`."""
        blank = np.isnan(flows.values)
        if not blank.any():
            return {}
        rows = np.flatnonzero(blank.any(axis=1))
        blank, bits, width = blank[rows], flows.values[rows].view(np.uint32), blank.shape[1]
        unread = (bits == DRESSED) | (bits == WORD) & ~self.had_words_
        lacking, usual = blank.sum(axis=1), self.always_filled_
        sparse = (
            (blank[:, usual].sum(axis=1) > _MAY_LACK * usual.sum())
            | (lacking > self.most_blanks_ + _MAY_LACK * width)
            | (lacking == width)
        )

        @cache  # flows often lack the same columns
        def named(mask: bytes) -> str:
            return listing(compress(self.names_, mask), 3)

        wordy = unread.any(axis=1)
        return {
            int(rows[at]): f"not a number: {named(unread[at].tobytes())}"
            if wordy[at]
            else f"missing values: {named(blank[at].tobytes())}"
            for at in np.flatnonzero(sparse | wordy)
        }

    def out_of_range(self, flows: Flows) -> tuple[np.ndarray, np.ndarray]:
        """Two masks like the values: the unknown categories, and the numbers out of range."""
        outside = (flows.values < self.low_) | (flows.values > self.high_)
        unknown = np.zeros_like(outside)
        for at, categories in enumerate(self.categories_):
            if categories is not None:
                unknown[:, at], outside[:, at] = self._which_category(flows, at) < 0, False
        return unknown, outside

    def _which_category(self, flows: Flows, at: int) -> np.ndarray:
        vocabulary = flows.columns[at].vocabulary or {}
        blank = len(vocabulary)
        lookup = np.full(blank + 1, -1, np.int32)
        for position, word in enumerate(self.categories_[at] or ()):
            if not word or word in vocabulary:
                lookup[vocabulary.get(word, blank)] = position
        return lookup[_codes(flows.values[:, at], blank)]

    def _most_frequent(self, column: Column, counts: np.ndarray) -> list[str]:
        words = [*(column.vocabulary or ()), ""]
        ranked = sorted(
            (-count, word) for count, word in zip(counts.tolist(), words, strict=True) if count
        )
        return sorted(word for _, word in ranked[: self.max_categories])

    def _lay_out(self, has_blanks: np.ndarray) -> None:
        features: list[tuple[int, str]] = []
        indicators = []
        for at, (name, categories) in enumerate(zip(self.names_, self.categories_, strict=True)):
            if categories is not None and self.encoding == "one-hot":
                features += [(at, f"{name}={word}") for word in categories]
                continue
            features.append((at, name))
            if categories is None and has_blanks[at]:
                indicators.append(len(features))
                features.append((at, f"{name} missing"))
        if len(features) > MAX_FEATURES:
            raise DataError(
                f"the columns make {len(features):,} features and the limit is {MAX_FEATURES:,}; "
                "lower max_categories, drop columns or set encoding=ordinal"
            )
        self.column_of_ = np.array([at for at, _ in features])
        self.features_ = [name for _, name in features]
        self.indicators_ = np.array(indicators, int)


class _Blanks:
    """What the training rows lack, by how many values that is."""

    def __init__(self) -> None:
        self._rows: Counter[int] = Counter()
        self._columns: dict[int, np.ndarray] = {}  # masks of those with blanks, and with words

    def add(self, values: np.ndarray, blank: np.ndarray) -> None:
        lacking, words = blank.sum(axis=1), values.view(np.uint32) == WORD
        for count in np.unique(lacking[lacking > 0]).tolist():
            alike = lacking == count
            self._rows[count] += int(alike.sum())
            found = np.array([blank[alike].any(axis=0), words[alike].any(axis=0)])
            self._columns[count] = found | self._columns.get(count, False)

    def usual(self, rows: int, width: int) -> tuple[int, np.ndarray, np.ndarray]:
        """The most blanks in a row, and the two masks, of the rows that are no slips."""
        counts, spare = sorted(self._rows.keys() - {width}), max(_FEW_ROWS, _FEW_SHARE * rows)
        while counts and counts[-1] > _NEARLY_BLANK * width and self._rows[counts[-1]] <= spare:
            spare -= self._rows[counts.pop()]
        masks = np.any([np.zeros((2, width), bool), *(self._columns[n] for n in counts)], axis=0)
        return max(counts, default=0), masks[0], masks[1]


def _signed_log(values: np.ndarray) -> np.ndarray:
    """log1p with the sign kept. NumPy's log is several times faster, and as good away from zero."""
    size = np.abs(values)
    logs = np.log(size + 1)
    # Zeros, which are many, come out right already.
    np.copyto(logs, size, where=(size < 1e-3) & (size > 0))
    return np.copysign(logs, values, out=logs)


def _codes(values: np.ndarray, blank: int) -> np.ndarray:
    return np.where(np.isnan(values), blank, values).astype(np.int32)
