"""Scores as fractions. One that the rows leave undefined is left out, not reported as zero."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.evaluation.outcome import Outcome

LOWER_IS_BETTER = ("fnr", "fpr", "cost", "microseconds_per_flow")
PER_CLASS = ("precision", "recall", "f1", "flagged", "support")
HELD_OUT = "test_recall_held_out"  # the share of the rows named by `holdout` that is flagged
MUCH = 0.01  # as a difference between two scores
_BINS = 15


class Reliability(NamedTuple):
    """Rows in bins of equal width, by the probability of their most likely class."""

    confidence: np.ndarray  # that probability's mean
    accuracy: np.ndarray  # how often that class is right
    rows: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error of Naeini, Cooper and Hauskrecht, 2015."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.rows))


def merit(metric: str, value: float) -> float:
    """The value, signed so that more is better."""
    return -value if metric in LOWER_IS_BETTER else value


def scores(outcome: Outcome, weights: np.ndarray | None = None) -> dict[str, float]:
    """The metrics of `settings/metrics.py`.

    >>> scores(Outcome(["ok", "dos"], np.array([0, 1, 1]), np.array([0, 1, 0])))["recall"]
    0.5
    """
    matrix = outcome.confusion(weights).astype(float)
    total, right = matrix.sum(), np.trace(matrix)
    true, said = matrix.sum(axis=1), matrix.sum(axis=0)
    passed, false_alarms = matrix[0, 0], matrix[0, 1:].sum()
    missed, caught = matrix[1:, 0].sum(), matrix[1:, 1:].sum()
    occurs = true + said > 0
    chance = true @ said / total
    ratios = {
        "accuracy": (right, total),
        "binary_accuracy": (passed + caught, total),
        "macro_f1": ((2 * np.diag(matrix)[occurs] / (true + said)[occurs]).sum(), occurs.sum()),
        "precision": (caught, caught + false_alarms),
        "recall": (caught, caught + missed),
        "f1": (2 * caught, 2 * caught + false_alarms + missed),
        "fnr": (missed, caught + missed),
        "fpr": (false_alarms, passed + false_alarms),
        "kappa": (right - chance, total - chance),
    }
    if outcome.costs is not None:
        ratios["cost"] = ((matrix * outcome.costs).sum(), total)
    found = _divide(ratios)
    if outcome.attack_score is not None and 0 < true[0] < total:
        from sklearn.metrics import average_precision_score, roc_auc_score

        for name, area in (("roc_auc", roc_auc_score), ("pr_auc", average_precision_score)):
            found[name] = float(area(outcome.y > 0, outcome.attack_score, sample_weight=weights))
    return found


def reliability(y: np.ndarray, probabilities: np.ndarray) -> Reliability:
    """Without the empty bins.

    >>> round(reliability(np.array([0, 1]), np.array([[0.9, 0.1], [0.9, 0.1]])).error, 6)
    0.4
    """
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    rows = np.bincount(bins)
    means = (np.bincount(bins, values)[rows > 0] / rows[rows > 0] for values in (confidence, right))
    return Reliability(next(means), next(means), rows[rows > 0])


def per_class(outcome: Outcome) -> dict[str, dict[str, float]]:
    """By class: precision, recall, F1, the share that is flagged as any attack, and the rows."""
    matrix, found = outcome.confusion(), {}
    for at, name in enumerate(outcome.classes):
        hits, true, said = matrix[at, at], matrix[at].sum(), matrix[:, at].sum()
        ratios = {
            "precision": (hits, said),
            "recall": (hits, true),
            "f1": (2 * hits, true + said),
            "flagged": (true - matrix[at, 0], true),
        }
        found[name] = _divide(ratios) | {"support": int(true)}
    return found


def all_metrics(outcome: Outcome, prefix: str) -> dict[str, float]:
    """Everything that a run logs about an outcome, under keys such as `test_recall/DoS`."""
    found = scores(outcome) | _recall_by_familiarity(outcome, np.ones_like(outcome.y))
    for name, own in zip(safe_names(outcome.classes), per_class(outcome).values(), strict=True):
        found |= {f"{score}/{name}": value for score, value in own.items()}
    if outcome.probabilities is not None:
        found["calibration_error"] = reliability(outcome.y, outcome.probabilities).error
    if (counts := outcome.counts) is not None:
        by_flow = scores(outcome, counts) | _recall_by_familiarity(outcome, counts)
        found |= {f"by_flow/{name}": value for name, value in by_flow.items()}
    return {prefix + name: value for name, value in found.items()}


def by_flow_key(key: str) -> str:
    """
    >>> by_flow_key("test_macro_f1")
    'test_by_flow/macro_f1'
    """
    return key.replace("_", "_by_flow/", 1)


def differs_by_flow(metrics: Mapping[str, float], key: str) -> bool:
    """Whether counting copies moves a score by a point, or doubles or halves the false alarms."""
    low, high = sorted([metrics[key], metrics.get(by_flow_key(key), metrics[key])])
    return high - low > MUCH or (key.endswith("fpr") and high > max(2 * low, 0.002))


def _recall_by_familiarity(outcome: Outcome, weights: np.ndarray) -> dict[str, float]:
    if outcome.unseen is None or not outcome.unseen.any():
        return {}
    kinds = {"recall_seen": (outcome.y > 0) & ~outcome.unseen, "recall_unseen": outcome.unseen}
    flagged = outcome.predicted > 0
    return _divide(
        {k: (weights[rows & flagged].sum(), weights[rows].sum()) for k, rows in kinds.items()}
    )


def _divide(ratios: dict[str, tuple[float, float]]) -> dict[str, float]:
    return {name: float(part / whole) for name, (part, whole) in ratios.items() if whole}
