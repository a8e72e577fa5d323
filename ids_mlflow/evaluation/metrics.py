"""Scores as fractions. One that the rows leave undefined is left out, not reported as zero."""

from collections.abc import Mapping

import numpy as np

from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.evaluation.outcome import Outcome

METRICS = {
    "accuracy": "The share of rows with the right class.",
    "binary_accuracy": "The share of rows on the right side of attack against benign.",
    "macro_f1": "The mean F1 of the classes that occur in the truth or the predictions.",
    "precision": "The share of flagged rows that are attacks.",
    "recall": "The share of attacks that are flagged, as whichever attack.",
    "f1": "The harmonic mean of precision and recall.",
    "fnr": "The share of attacks that are missed.",
    "fpr": "The share of benign rows that are flagged: the false-alarm rate.",
    "kappa": "Cohen's kappa over the classes.",
    "roc_auc": "The area under the attack score's ROC curve.",
    "pr_auc": "The attack score's average precision.",
    "cost": "The mean cost per row under the KDD Cup 99 matrix; KDD's five classes only.",
}
LOWER_IS_BETTER = ("fnr", "fpr", "cost", "microseconds_per_flow")
MUCH = 0.01  # as a difference between two scores


def merit(metric: str, value: float) -> float:
    """The value, signed so that more is better."""
    return -value if metric in LOWER_IS_BETTER else value


def scores(outcome: Outcome, weights: np.ndarray | None = None) -> dict[str, float]:
    """The metrics of `METRICS`.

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


def all_metrics(outcome: Outcome, prefix: str) -> dict[str, float]:
    """Everything that a run logs about an outcome, under keys such as `test_recall/DoS`."""
    matrix = outcome.confusion()
    ratios = {}
    for name, hits, true, said in zip(
        safe_names(outcome.classes),
        np.diag(matrix),
        matrix.sum(axis=1),
        matrix.sum(axis=0),
        strict=True,
    ):
        ratios[f"recall/{name}"] = (hits, true)
        ratios[f"precision/{name}"] = (hits, said)
        ratios[f"f1/{name}"] = (2 * hits, true + said)
    found = (
        scores(outcome) | _divide(ratios) | _recall_by_familiarity(outcome, np.ones_like(outcome.y))
    )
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
