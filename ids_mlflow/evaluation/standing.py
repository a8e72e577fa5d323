"""The figures by which a model is compared with another: by distinct row, and by flow."""

from collections.abc import Mapping

import numpy as np

from ids_mlflow.evaluation.metrics import MUCH, merit, scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.split import MIN_PER_SIDE, MIN_ROWS

# Where validation rows were trained on, a run logs its standing on the others under this name.
UNTRAINED = "val_untrained"
_SIDES = {"benign": "fpr", "attacks": "recall"}
Standing = Mapping[str, float]


def standing(outcome: Outcome, distinct: np.ndarray, flows: np.ndarray) -> Standing:
    """`distinct` marks the rows that count once, and `flows` weighs each row with its copies."""
    if not distinct.any():
        return {"rows": 0}
    by_row, by_flow = (scores(outcome, weights.astype(float)) for weights in (distinct, flows))
    copies = {f"by_flow/{name}": value for name, value in by_flow.items()}
    benign, attacks = np.bincount(outcome.y[distinct] > 0, minlength=2).tolist()
    return by_row | copies | {"rows": benign + attacks, "benign": benign, "attacks": attacks}


def validation_standing(metrics: Mapping[str, float]) -> Standing:
    """From a run's metrics."""
    prefix = f"{UNTRAINED}/" if f"{UNTRAINED}/rows" in metrics else "val_"
    own = {key.removeprefix(prefix): metrics[key] for key in metrics if key.startswith(prefix)}
    return {"rows": metrics.get("rows/val", 0)} | own


def is_telling(figures: Standing) -> bool:
    """Whether the rows are enough to mean something, with benign flows and attacks among them."""
    # A run's own validation metrics show only whether each side occurs.
    sides = (figures.get(side, MIN_PER_SIDE * (score in figures)) for side, score in _SIDES.items())
    return figures["rows"] >= MIN_ROWS and min(sides) >= MIN_PER_SIDE


def breaks_rate(one: Standing, other: Standing, rate: float) -> bool:
    """Whether it flags over twice the rate of the benign flows, and much more than the other."""
    return by_flow(one, "fpr") > 2 * rate and much_worse_by_flow(one, other, "fpr")


def by_flow(figures: Standing, metric: str) -> float:
    return figures.get(f"by_flow/{metric}", figures[metric])


def much_worse_by_flow(one: Standing, other: Standing, metric: str) -> bool:
    return merit(metric, by_flow(one, metric)) < merit(metric, by_flow(other, metric)) - MUCH


def with_copies(by_row: float, by_flow: float) -> str:
    """
    >>> with_copies(0.03, 0.82), with_copies(0.03, 0.031)
    ('0.0300 (0.8200 by flow)', '0.0300')
    """
    return f"{by_row:.4f}" + (f" ({by_flow:.4f} by flow)" if abs(by_row - by_flow) > MUCH else "")
