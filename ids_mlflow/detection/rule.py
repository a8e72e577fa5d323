"""From the classifier's logits and the detector's other signals to a class."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ids_mlflow.detection.thresholds import MARGIN, Signals, check_enough, thresholds

# The log odds of the attack score at each knot, and at a signal's median among benign flows.
_KNOTS = np.linspace(-24, 24, 193)
_TYPICAL = -7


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


def signals_of(logits: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return np.stack([-class_odds(logits, 0), *others])


class Rule:
    """The most likely or least costly class; or, once calibrated, an alarm within a set rate.

    A calibrated rule has a rising curve for each of the `Signals`. The attack score is the highest
    of them, and passes one half where an alarm begins.

    Attributes
    ----------
    knots_ : for each signal, the values at which its curve has the `scores_`
    threshold_ : the attack score above which a flow is flagged
    """

    def __init__(self, costs: np.ndarray | None = None) -> None:
        self.costs = costs
        self.false_alarm_rate: float | None = None
        self.knots_, self.scores_, self.threshold_ = np.empty((2, 0)), np.empty(0), 0.5

    def hold(self, false_alarm_rate: float, benign: Signals) -> None:
        check_enough(int(benign.counts.sum()), false_alarm_rate)
        limits = thresholds(benign, false_alarm_rate)
        steps = np.maximum(limits - np.median(benign.values, axis=1), MARGIN) / -_TYPICAL
        self.knots_ = limits[:, None] + np.outer(steps, _KNOTS)
        self.scores_, self.threshold_ = expit(_KNOTS), 0.5
        self.false_alarm_rate = false_alarm_rate

    def decide(self, logits: np.ndarray, *others: np.ndarray) -> Verdicts:
        """`others` are the signals after the classifier's own, which only a set rate needs."""
        probabilities = softmax(logits.astype(np.float64), axis=1)
        merit = logits if self.costs is None else -probabilities @ self.costs
        if self.false_alarm_rate is None:
            predicted, score = merit.argmax(axis=1), np.minimum(probabilities[:, 1:].sum(axis=1), 1)
            novelty_only = np.zeros(len(logits), bool)
        else:
            scores = self._scores(signals_of(logits, *others))
            alarms = scores > self.threshold_
            predicted = np.where(alarms.any(axis=0), 1 + merit[:, 1:].argmax(axis=1), 0)
            score, novelty_only = scores.max(axis=0), alarms[1] & (alarms.sum(axis=0) == 1)
        return Verdicts(
            predicted.astype(np.int16), score, novelty_only, probabilities.astype(np.float32)
        )

    def _scores(self, signals: np.ndarray) -> np.ndarray:
        """Each signal on its curve, which still rises past the last knot."""
        scores = np.array(
            [np.interp(s, k, self.scores_) for s, k in zip(signals, self.knots_, strict=True)]
        )
        beyond = np.maximum(signals - self.knots_[:, -1:], 0)
        return scores + (1 - self.scores_[-1]) * beyond / (1 + beyond)
