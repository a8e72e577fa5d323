"""Tabular models, to show whether images help at all."""

from collections.abc import Callable
from typing import Any

from ids_mlflow._utils.parallel import cores


def _forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_jobs=cores(), random_state=seed)


def _boosting(seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Without the penalty, leaves of a tiny class diverge. Early stopping would split repeated rows.
    return HistGradientBoostingClassifier(
        l2_regularization=1.0, early_stopping=False, random_state=seed
    )


def _mlp(seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier((128, 64), max_iter=40, random_state=seed)


BASELINES: dict[str, Callable[[int], Any]] = {"forest": _forest, "boosting": _boosting, "mlp": _mlp}
