"""Odds of an attack that carry over to the attacks which training lacks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ids_mlflow.classifiers import trees

# Deep trees know the benign flows closely. Small ones add up each feature's evidence, and so
# catch an attack that has only some marks of the known ones.
_MEMBERS: dict[str, dict[str, Any]] = {
    "deep": {"n_estimators": 60, "learning_rate": 0.2, "max_depth": 6, "colsample_bytree": 0.6},
    "shallow": {
        "n_estimators": 200,
        "learning_rate": 0.4,
        "max_leaves": 4,
        "grow_policy": "lossguide",
    },
}


@dataclass
class Backstop:
    """Boosted trees that tell any attack from benign. A classifier's own odds do that worse."""

    boosters: dict[str, Any]

    @classmethod
    def fit(cls, X: np.ndarray, attack: np.ndarray, seed: int) -> Self:
        shared: dict[str, Any] = {"min_child_weight": 0.01, "seed": seed}
        return cls({k: trees.boost(X, attack, **own, **shared) for k, own in _MEMBERS.items()})

    def score(self, features: np.ndarray) -> np.ndarray:
        """The log odds."""
        return np.mean([trees.margins(each, features) for each in self.boosters.values()], axis=0)

    def save(self, folder: Path) -> None:
        for name, booster in self.boosters.items():
            (folder / f"backstop_{name}.ubj").write_bytes(booster.save_raw("ubj"))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        files = sorted(folder.glob("backstop_*.ubj"))
        boosters = {f.stem.removeprefix("backstop_"): trees.restore(f.read_bytes()) for f in files}
        return cls(boosters) if boosters else None
