"""A threshold on each of a detector's signals, which together keep to a false-alarm rate."""

from math import ceil, log
from typing import NamedTuple

import numpy as np

from ids_mlflow.errors import DataError

# Above the rounding that differs between a row scored alone and in a batch.
MARGIN = 1e-3
DEFAULT_RATE = 0.02  # of false alarms, for a model that has none set
_STEADY_ALARMS = 10  # so many rows should lie above a threshold, for it to be steady
_STEADY_RESERVE = 0.2  # and no more of the rate than this be set aside for one row's copies
_SURELY_BENIGN = log(1e-4)  # the log odds of an attack
# Beside a backstop: the share of the rate that the classifier's own alarms may take, and the
# backstop's false alarms for each of novelty's.
_OWN_SHARE, _BACKSTOP_PER_NOVELTY = 1 / 3, 9


class Signals(NamedTuple):
    """Of benign rows that no part of the detector has learnt from."""

    # A row each: the classifier's log odds of an attack, novelty, and the backstop's odds if any.
    values: np.ndarray
    counts: np.ndarray  # how many equal flows each benign row stands for

    @property
    def novelty(self) -> np.ndarray:
        return self.values[1]

    def without(self, rows: np.ndarray) -> "Signals":
        return Signals(*(np.delete(array, rows, axis=-1) for array in self))


def fence(values: np.ndarray) -> float:
    """Tukey's: what lies above it is an outlier."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper + 1.5 * (upper - lower))


def check_enough(flows: int, rate: float) -> None:
    if flows < (needed := ceil(1 / rate)):
        raise DataError(
            f"false_alarm_rate={rate} takes {needed} benign flows or more to set, "
            f"and there are {flows}; give more flows or a higher rate"
        )


def thresholds(benign: Signals, rate: float) -> np.ndarray:
    """For each signal, the value above which a flow is flagged.

    The classifier's own alarms come first. What they leave of the rate goes to its odds and to
    novelty alike, or mostly to the backstop if there is one; but to no flow that is surely benign,
    or whose novelty is no outlier's.
    """
    signals, counts = benign
    (own, floors), last = _floors(benign, rate), len(counts) - 1
    prices = [1, _BACKSTOP_PER_NOVELTY, 1] if len(signals) > 2 else [1, 1]
    descending = np.sort(signals)[:, ::-1]
    ranks = np.min(
        [
            np.where(signal > floor, price * np.searchsorted(-ordered, -signal), last)
            for signal, ordered, floor, price in zip(
                signals, descending, floors, prices, strict=True
            )
        ],
        axis=0,
    )
    ranks[signals[0] > own] = 0
    rank = min(_first_past_rate(ranks, counts, rate, _reserve(benign, floors)), last)
    found = np.maximum([s[ceil(rank / p)] for s, p in zip(descending, prices, strict=True)], floors)
    found[0] = min(found[0], own)
    found[1] *= 1 + MARGIN  # a distance may be large
    return found + MARGIN


def is_steady(benign: Signals, rate: float) -> bool:
    """Whether these rows are enough: in number, and beside the copies that one row may bring."""
    if rate * len(benign.counts) < _STEADY_ALARMS:
        return False
    reserve = _reserve(benign, _floors(benign, rate)[1])
    return bool(reserve <= _STEADY_RESERVE * rate * benign.counts.sum())


def _floors(benign: Signals, rate: float) -> tuple[float, list[float]]:
    """Where the classifier's own alarms begin, and the least threshold of each signal."""
    (signals, counts), has_backstop = benign, len(benign.values) > 2
    own_rate = rate * _OWN_SHARE if has_backstop else rate
    own = max(0.0, -_first_past_rate(-signals[0], counts, own_rate, reserve=1))
    if _is_lumpy(counts, rate):
        return own, [own, 2 * benign.novelty.max(), max(0.0, signals[-1].max())][: len(signals)]
    usual = fence(benign.novelty)
    return own, [own, usual, _SURELY_BENIGN] if has_backstop else [_SURELY_BENIGN, usual]


def _reserve(benign: Signals, floors: list[float]) -> int:
    """A new row brings all its copies, and may have as many as any row that looks unusual here."""
    return int(benign.counts[(floors < benign.values.T).any(axis=1)].max(initial=1))


def _is_lumpy(counts: np.ndarray, rate: float) -> bool:
    """Whether a few rows have so many copies that one new row could break the rate.

    Then no quantile can be trusted, and only clear alarms are raised.
    """
    effective_rows = counts.sum() ** 2 / np.square(counts, dtype=float).sum()  # Kish's
    return bool(effective_rows < min(len(counts) / 2, _STEADY_ALARMS / rate))


def _first_past_rate(order: np.ndarray, counts: np.ndarray, rate: float, reserve: int) -> float:
    """Flagging rows from the lowest `order` up, that of the first which the rate does not allow.

    The rate holds both by flow, with `reserve` flows set aside for a row yet to come, and by row.
    With no copies, this is the conformal quantile.
    """
    rising = np.argsort(order)
    flows, rows = np.cumsum(counts[rising], dtype=np.int64) + reserve, np.arange(len(order)) + 2
    allowed = min(int(np.searchsorted(spent, rate * spent[-1], "right")) for spent in (flows, rows))
    return float(order[rising[allowed]])
