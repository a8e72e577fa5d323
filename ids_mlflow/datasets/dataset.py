"""What is known about a named data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Download:
    name: str
    sha256: str
    urls: tuple[str, ...]


@dataclass(frozen=True)
class Files:
    """Where one part of a data set is found.

    `patterns` are the publisher's file names, one per layout; the first that matches is used.
    """

    patterns: tuple[str, ...] = ()
    downloads: tuple[Download, ...] = ()


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str = ""
    licence: str = ""
    citation: str = ""
    train: Files = Files()
    test: Files = Files()
    # The features in their published order.
    columns: tuple[str, ...] = ()
    # Further columns that are no features, each with the reason.
    ignored: Mapping[str, str] = field(default_factory=dict)
    # The class of each label under task=multiclass; None leaves the label out.
    families: Mapping[str, str | None] = field(default_factory=dict)
    # Gives a label its full name, from the name of its file.
    relabel: Callable[[str, str], str] = lambda _file, label: label
    # costs[true class][predicted class]
    costs: Mapping[str, Mapping[str, int]] | None = None
    day_first: bool | None = None
    # Parts of the files' names, from the earliest capture to the latest.
    chronology: tuple[str, ...] = ()
    # In this year, times are on a 12-hour clock without AM or PM, and in working hours.
    office_clock_year: int | None = None
    synthetic: bool = False

    def cost_matrix(self, classes: Sequence[str]) -> np.ndarray | None:
        """A row per true class, if the costs of all these classes are known."""
        if self.costs is None or not self.costs.keys() >= set(classes):
            return None
        return np.array(
            [[self.costs[truth][guess] for guess in classes] for truth in classes], float
        )

    def turn_of(self, file: str) -> int:
        """The file's place in the chronology; one that is not in it comes last."""
        turns = (at for at, part in enumerate(self.chronology) if part.lower() in file.lower())
        return next(turns, len(self.chronology))
