"""Gradient-boosted trees."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ids_mlflow.classifiers import trees
from ids_mlflow.classifiers.tabular import Tabular
from ids_mlflow.settings.parameter import Parameter

_FILE = "boosting.ubj"  # XGBoost's stable format


class Boosting(Tabular):
    """XGBoost's, which scores several times as many flows a second as LightGBM's."""

    PARAMETERS: ClassVar = {
        "n_estimators": Parameter("Rounds, each a tree per class.", int, 100, limits=(1, 100_000)),
        "max_depth": Parameter("Of a tree.", int, 7, limits=(1, 30)),
        "learning_rate": Parameter("Shrinks each tree.", float, 0.2, limits=(0.0001, 1)),
        # XGBoost's own default of 1 would let no leaf hold only the few rows of a rare attack.
        "min_child_weight": Parameter("A leaf's least Hessian.", float, 0.01, limits=(0, 10**6)),
        "reg_lambda": Parameter("The L2 penalty on leaves.", float, 1.0, limits=(0, 10**6)),
        "colsample_bytree": Parameter("A tree's share of features.", float, 0.6, limits=(0.01, 1)),
        "subsample": Parameter("A round's share of rows.", float, 1.0, limits=(0.01, 1)),
    }

    def requirements(self) -> list[str]:
        return trees.requirements()

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / _FILE).write_bytes(self.booster_.save_raw("ubj"))

    @classmethod
    def load(cls, folder: Path, method: str) -> Self:
        self = super().load(folder, method)
        self.booster_ = trees.restore((folder / _FILE).read_bytes())
        return self

    def _fit(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int, **parameters: Any
    ) -> None:
        self.booster_ = trees.boost_on_hard_rows(X, y, weights, seed=seed, **parameters)

    def _logits(self, X: np.ndarray) -> np.ndarray:
        return trees.as_logits(trees.margins(self.booster_, X))
