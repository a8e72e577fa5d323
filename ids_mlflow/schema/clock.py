"""A clock that never runs back, for logs that are only roughly in the order of time."""

from dataclasses import dataclass

import numpy as np

SECOND = 1_000_000
_BREAK = 86_401 * SECOND  # longer than any window
# So many flows in a row, each so far behind, show that it is the clock that is wrong.
_LATE_FLOWS, _LATE = 100, 3600 * SECOND
_OVERLAP = 60 * SECOND  # of two rotated logs, however short they are


@dataclass
class Clock:
    """A flow happens at the latest start that the log has shown so far. All in microseconds."""

    latest: int = -_BREAK
    elapsed: int = 0
    late: int = 0
    file_began: int | None = None
    at_new_file: bool = True

    def advance(self, seconds: np.ndarray) -> np.ndarray:
        """For each flow, the time elapsed. Where the log begins anew, a long break passes."""
        times = np.round(seconds * SECOND).astype(np.int64)
        if self.at_new_file and len(times):
            first, began = int(times[0]), self.file_began
            # A rotated log begins near the end of the one before, and an unrelated one anywhere.
            if began is not None and self.latest - first > max(_OVERLAP, first - began):
                self.latest = -_BREAK
            self.file_began, self.at_new_file = first, False
        ticks = [times[:0]]
        while len(times):
            latest = np.maximum.accumulate(np.append(self.latest, times))
            places = np.arange(len(times))
            timely = np.where(times < latest[1:] - _LATE, -1 - self.late, places)
            late = places - np.maximum.accumulate(timely)
            end = int(np.append(late >= _LATE_FLOWS, True).argmax())
            ticks.append(np.minimum(np.diff(latest[: end + 1]), _BREAK))
            times = times[end:]
            self.latest, self.late = (
                (-_BREAK, 0) if len(times) else (int(latest[-1]), int(late[-1]))
            )
        elapsed = self.elapsed + np.concatenate(ticks).cumsum()
        self.elapsed = int(elapsed.max(initial=self.elapsed))
        return elapsed
