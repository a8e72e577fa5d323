"""Which rows each epoch trains on."""

from math import ceil

import numpy as np

_LEAST_CHANCE = 0.05
_HARD = 0.02  # a row whose probabilities are off by this much is always drawn


class Sampler:
    """Positions in random order, without end. Each has a turn before any has another.

    Most flows are learnt in the first epoch. After `update`, a row takes its turn with a chance
    that follows its last error, and weighs the inverse of that, so the expected gradient stays.
    """

    def __init__(self, rows: int, batch: int, seed: int) -> None:
        self._batch, self._rng = batch, np.random.default_rng(seed)
        self._chances, self._waiting = np.ones(rows, np.float32), np.empty(0, np.int32)

    def draw(self, steps: int, fewest: int) -> tuple[np.ndarray, np.ndarray]:
        """Positions and weights, both (steps taken, batch). At least `fewest` steps are taken."""
        turns = self._next(steps * self._batch)
        chances = self._chances[turns]
        if chances.min() == 1 or fewest >= steps:
            return turns.reshape(steps, -1), np.ones((steps, self._batch), np.float32)
        chances += (1 - chances) * max(
            0, 1 - (1 - fewest / steps) / (1 - chances.mean(dtype=float))
        )
        taken = max(fewest, round(chances.sum(dtype=float) / self._batch))
        # The lowest of these are the draws that succeed, cut to whole batches.
        odds = self._rng.random(len(turns)) / chances
        drawn = np.sort(odds.argsort()[: taken * self._batch]).reshape(taken, -1)
        return turns[drawn], chances.mean() / chances[drawn]

    def update(self, positions: np.ndarray, errors: np.ndarray) -> None:
        self._chances[positions] = np.minimum(_LEAST_CHANCE + errors / _HARD, 1)

    def _next(self, count: int) -> np.ndarray:
        rows = np.arange(len(self._chances), dtype=np.int32)
        rounds = max(0, ceil((count - len(self._waiting)) / len(rows)))
        queue = np.concatenate(
            [self._waiting, *(self._rng.permutation(rows) for _ in range(rounds))]
        )
        turns, self._waiting = queue[:count], queue[count:]
        return turns
