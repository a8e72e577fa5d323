"""What a classifier said about some rows, beside the truth."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Outcome:
    classes: list[str]  # the benign one first
    y: np.ndarray
    predicted: np.ndarray
    attack_score: np.ndarray | None = None
    # A column for each of the first classes; the classifier may not know the rest.
    probabilities: np.ndarray | None = None
    costs: np.ndarray | None = None
    counts: np.ndarray | None = None  # how many equal flows each row stands for
    unseen: np.ndarray | None = None  # marks the attacks whose label training did not have
    # Further columns for the table of predictions, such as where each row came from.
    details: dict[str, object] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> "Outcome":
        score = None if self.attack_score is None else self.attack_score[rows]
        return Outcome(self.classes, self.y[rows], self.predicted[rows], score, costs=self.costs)

    def confusion(self, weights: np.ndarray | None = None) -> np.ndarray:
        """A row per true class."""
        size = len(self.classes)
        cells = self.y.astype(np.int64) * size + self.predicted
        return np.bincount(cells, weights, size * size).reshape(size, size)
