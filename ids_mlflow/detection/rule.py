"""From the network's logits and the novelty score to a class."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ids_mlflow.errors import DataError

_KNOTS = 512
# Above the rounding that differs between a row scored alone and in a batch.
_MARGIN = 1e-3


class Verdicts(NamedTuple):
    predicted: np.ndarray  # class numbers; 0 is benign
    attack_score: np.ndarray
    novelty_only: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def join(cls, parts: "list[Verdicts]") -> "Verdicts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def class_odds(logits: np.ndarray, number: int | np.ndarray) -> np.ndarray:
    """The log odds of one class against all others. Unlike a probability it does not saturate."""
    rows, others = np.arange(len(logits)), logits.astype(np.float64)
    own = others[rows, number]
    others[rows, number] = -np.inf
    return own - np.logaddexp.reduce(others, axis=1)


class Rule:
    """The most likely or least costly class; or, once calibrated, an alarm at a set rate.

    Calibration ranks two signals among benign flows: the odds of an attack, and novelty. The
    attack score is the higher rank, and one threshold on it holds the false alarms of both.
    """

    def __init__(self, costs: np.ndarray | None = None) -> None:
        self.costs = costs
        self.false_alarm_rate: float | None = None
        self.knots_: Any = None
        self.scores_: Any = None
        self.threshold_: Any = None

    def calibrate(self, logits: np.ndarray, novelty: np.ndarray, false_alarm_rate: float) -> None:
        """Set the thresholds on benign flows."""
        count, needed = len(logits), ceil(1 / false_alarm_rate)
        if count < needed:
            raise DataError(
                f"false_alarm_rate={false_alarm_rate} takes {needed} benign flows or more to set, "
                f"and there are {count}; give more flows or a higher rate"
            )
        signals = self._signals(logits, novelty)
        # Dense in the upper tail, where the threshold lies.
        self.scores_ = 1 - np.geomspace(1, 1 / (count + 1), _KNOTS)
        self.knots_ = np.quantile(signals, self.scores_, axis=1).T
        # Shifted, so that equal flows all take the lowest of their ranks; and strictly rising.
        self.knots_ += 2 * _MARGIN + 1e-9 * np.arange(_KNOTS)
        scores = np.sort(self._ranks(signals + _MARGIN).max(axis=0))
        # The conformal quantile: a new benign flow passes it with at most that probability.
        self.threshold_ = float(scores[min(ceil((count + 1) * (1 - false_alarm_rate)), count) - 1])
        self.false_alarm_rate = false_alarm_rate

    def decide(self, logits: np.ndarray, novelty: np.ndarray | None = None) -> Verdicts:
        probabilities = softmax(logits.astype(np.float64), axis=1)
        merit = logits if self.costs is None else -probabilities @ self.costs
        if self.false_alarm_rate is None or novelty is None:
            predicted, score = merit.argmax(axis=1), np.minimum(probabilities[:, 1:].sum(axis=1), 1)
            novelty_only = np.zeros(len(logits), bool)
        else:
            ranks = self._ranks(self._signals(logits, novelty))
            by_network, by_novelty = ranks > self.threshold_
            predicted = np.where(by_network | by_novelty, 1 + merit[:, 1:].argmax(axis=1), 0)
            score, novelty_only = ranks.max(axis=0), by_novelty & ~by_network
        return Verdicts(
            predicted.astype(np.int16), score, novelty_only, probabilities.astype(np.float32)
        )

    @staticmethod
    def _signals(logits: np.ndarray, novelty: np.ndarray) -> np.ndarray:
        return np.stack([-class_odds(logits, 0), novelty])

    def _ranks(self, signals: np.ndarray) -> np.ndarray:
        """The share of benign flows below each value. Past the last of them it still rises."""
        ranks = np.array(
            [np.interp(s, k, self.scores_) for s, k in zip(signals, self.knots_, strict=True)]
        )
        beyond = np.maximum(signals - self.knots_[:, -1:], 0)
        return ranks + (1 - self.scores_[-1]) * beyond / (1 + beyond)
