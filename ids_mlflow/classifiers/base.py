"""The protocol that every classifier follows, so that all are trained, saved and served alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.prepared import Part, Prepared

if TYPE_CHECKING:  # scoring has no need of the settings
    from ids_mlflow.settings import Settings


@dataclass
class Epoch:
    number: int  # from 1
    metrics: dict[str, float]
    val_y: np.ndarray
    val_probabilities: np.ndarray


@dataclass(frozen=True)
class Training:
    """What a classifier learns from. Beyond `rows`, it may choose by the validation rows."""

    prepared: Prepared
    rows: Part  # balanced, so with repeats
    unbalanced: Part  # what those were made from
    settings: "Settings"
    imager: Imager | None = None  # fitted, if the method has one
    effort: float = 1.0  # the share of a full training to do
    on_epoch: Callable[[Epoch], None] = lambda _: None  # may raise, to stop
    timed: Stopwatch = field(default_factory=Stopwatch)


class Classifier(ABC):
    """One may hold others: each keeps its files under names of its own in a shared folder.

    Attributes
    ----------
    imager : what makes its images, if it has any
    metrics, tags : what a run logs about the training; a loaded classifier has none
    """

    imager: Imager | None = None
    metrics: dict[str, float]
    tags: dict[str, str]

    @classmethod
    @abstractmethod
    def fit(cls, training: Training) -> Self:
        """Learn, and undo the shift that balancing gave to the classes' shares."""

    def export(self, features: np.ndarray) -> None:  # noqa: B027
        """Take the form that is saved, checked on these rows. Cross-fitting does without."""

    @abstractmethod
    def logits(self, features: np.ndarray) -> np.ndarray:
        """(rows, classes), for each row as if it were alone. Threads may call it at once."""

    @abstractmethod
    def requirements(self) -> list[str]:
        """What pip must install to score, beyond what every detector needs."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Without a pickle, in files that later versions of its libraries can read."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, method: str) -> Self: ...
