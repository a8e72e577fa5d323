"""Balancing makes rare classes look common. An offset to the logits takes that back."""

from typing import NamedTuple

import numpy as np

# Strongest first, so that it wins a tie.
_STRENGTHS = (1.0, 0.75, 0.5, 0.25, 0.0)


class Correction(NamedTuple):
    strength: float
    offsets: np.ndarray  # to add to the logits
    merit: float  # on the validation rows


def prior_shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each class, the log of its rows before balancing over those after.

    >>> np.exp(prior_shift(np.array([0, 0, 1]), np.array([0, 0, 1, 1])))
    array([1. , 0.5], dtype=float32)
    """
    return np.log(np.bincount(before) / np.bincount(after), dtype=np.float32)


def best_correction(
    shift: np.ndarray, logits: np.ndarray, y: np.ndarray, strength: float | None
) -> Correction:
    """That of the given strength, or else the one that gets most validation rows right."""

    def correction(strength: float) -> Correction:
        predicted = (logits + strength * shift).argmax(axis=1)
        # An attack of a class that training lacks cannot be named, but it can be flagged.
        right = np.where(y < len(shift), predicted == y, predicted > 0)
        return Correction(strength, strength * shift, float(right.mean()))

    tried = [strength] if strength is not None else _STRENGTHS if shift.any() else [0.0]
    return max(map(correction, tried), key=lambda found: found.merit)
