"""Thresholds on the odds of an attack and on novelty, which together keep to a false-alarm rate."""

from math import ceil, log
from typing import NamedTuple

import numpy as np

from ids_mlflow.errors import DataError

# Above the rounding that differs between a row scored alone and in a batch.
MARGIN = 1e-3
_SURELY_BENIGN = log(1e-4)  # the log odds of an attack


class Signals(NamedTuple):
    """Of benign rows that neither the classifier nor the novelty score has learnt from."""

    odds: np.ndarray
    novelty: np.ndarray
    counts: np.ndarray  # how many equal flows each row stands for


def check_enough(flows: int, rate: float) -> None:
    if flows < (needed := ceil(1 / rate)):
        raise DataError(
            f"false_alarm_rate={rate} takes {needed} benign flows or more to set, "
            f"and there are {flows}; give more flows or a higher rate"
        )


def thresholds(benign: Signals, rate: float) -> tuple[float, float]:
    """The odds and the novelty above which a flow is flagged.

    The classifier's own alarms come first. What they leave of the rate goes to both signals alike,
    but to no flow that is surely benign, or whose novelty is no outlier's.
    """
    odds, novelty, counts = benign
    own = max(0.0, -_first_past_rate(-odds, counts, rate, reserve=1))
    lower, upper = np.quantile(novelty, [0.25, 0.75])
    floors = _SURELY_BENIGN, upper + 1.5 * (upper - lower)  # Tukey's fence
    last = len(odds) - 1
    descending = [np.sort(signal)[::-1] for signal in (odds, novelty)]
    ranks = np.min(
        [
            np.where(signal > floor, np.searchsorted(-ordered, -signal), last)
            for signal, ordered, floor in zip((odds, novelty), descending, floors, strict=True)
        ],
        axis=0,
    )
    ranks[odds > own] = 0
    # A new row brings all its copies, and may have as many as any row that looks unusual here.
    reserve = counts[ranks < last].max(initial=1)
    rank = int(_first_past_rate(ranks, counts, rate, reserve))
    by_odds, by_novelty = (
        max(float(ordered[rank]), float(floor))
        for ordered, floor in zip(descending, floors, strict=True)
    )
    return min(by_odds, own) + MARGIN, by_novelty + MARGIN


def _first_past_rate(order: np.ndarray, counts: np.ndarray, rate: float, reserve: int) -> float:
    """Flagging rows from the lowest `order` up, that of the first which the rate does not allow.

    The rate holds both by flow, with `reserve` flows set aside for a row yet to come, and by row.
    With no copies, this is the conformal quantile.
    """
    rising = np.argsort(order)
    flows, rows = np.cumsum(counts[rising], dtype=np.int64) + reserve, np.arange(len(order)) + 2
    allowed = min(int(np.searchsorted(spent, rate * spent[-1], "right")) for spent in (flows, rows))
    return float(order[rising[allowed]])
