"""Balancing makes rare classes look common. An offset to the logits takes that back."""

from typing import NamedTuple

import numpy as np

_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
DOUBT = 2  # standard errors, within which validation rows cannot tell two models apart


class Correction(NamedTuple):
    strength: float
    offsets: np.ndarray  # to add to the logits
    right: np.ndarray  # a mask of the validation rows


class Prior:
    """From the classes of the training rows before balancing, and after.

    >>> np.exp(Prior(np.array([0, 0, 1]), np.array([0, 0, 1, 1])).shift)
    array([1. , 0.5], dtype=float32)
    """

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        self.shift = np.log(np.bincount(before) / np.bincount(after), dtype=np.float32)
        # What restores the odds of benign against all attacks together, and nothing else.
        self.benign_shift = np.zeros_like(self.shift)
        self.benign_shift[0] = self.shift[0] - np.log(np.sum(before > 0) / np.sum(after > 0))

    def correction(self, logits: np.ndarray, y: np.ndarray, strength: float | None) -> Correction:
        """That of the given strength, or else the weakest that the validation rows allow.

        The latter restores the benign share in full, so that balancing raises no false alarms.
        Among attacks, the rare ones keep what they can of their advantage.
        """

        def tried(strength: float, rest: np.ndarray | float) -> Correction:
            offsets = strength * self.shift + (1 - strength) * rest
            predicted = (logits + offsets).argmax(axis=1)
            # An attack of a class that training lacks cannot be named, but it can be flagged.
            right = np.where(y < len(offsets), predicted == y, predicted > 0)
            return Correction(strength, offsets, right)

        if strength is not None:
            return tried(strength, 0.0)
        every = [tried(strength, self.benign_shift) for strength in _STRENGTHS]
        best = max((each.right for each in every), key=np.count_nonzero)
        return next(each for each in every if is_level(each.right, best))


def is_level(right: np.ndarray, best: np.ndarray, doubt: float = DOUBT) -> bool:
    """Whether so few more rows are wrong than for the best that it may be chance (McNemar)."""
    return bool(best.sum() - right.sum() <= doubt * np.sqrt(np.count_nonzero(right != best)))
