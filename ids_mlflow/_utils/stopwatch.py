"""Time the stages of a run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        key = f"seconds/{stage}"
        self.seconds[key] = self.seconds.get(key, 0) + time.perf_counter() - start
