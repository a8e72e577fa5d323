"""A library call is a guest in its caller's process: what it changes there, it puts back.

A module that needs a process-wide setting registers it with `while_visiting`. It then holds during
each `visit`, and for good in a process that is ours alone.
"""

import logging
import os
import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from threading import RLock
from typing import Any

import numpy as np

Change = Callable[[], AbstractContextManager[object]]


class Shared:
    """Changes that the first of any number of threads makes, and that the last undoes."""

    def __init__(self, *changes: Change) -> None:
        self._changes, self._undo = [*changes], ExitStack()
        self._lock, self._users = RLock(), 0

    def add(self, change: Change) -> None:
        with self._lock:
            self._changes.append(change)
            if self._users:
                self._undo.enter_context(change())

    def __enter__(self) -> None:
        with self._lock:
            for change in () if self._users else [*self._changes]:
                self._undo.enter_context(change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


@contextmanager
def random_states_kept() -> Iterator[None]:
    """Keras seeds these, and MLflow draws its names from one."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def environment(**defaults: object) -> Iterator[None]:
    """Set those of these variables that are unset."""
    unset = {name: str(value) for name, value in defaults.items() if name not in os.environ}
    os.environ.update(unset)
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


@contextmanager
def errors_only(*loggers: str) -> Iterator[None]:
    levels = {logger: logger.level for logger in map(logging.getLogger, loggers)}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextmanager
def ignoring(category: type[Warning]) -> Iterator[None]:
    """`catch_warnings` would also undo the filters of the libraries that are imported meanwhile."""
    filters: Any = warnings.filters
    filters.insert(0, ours := ("ignore", None, category, None, 0))
    try:
        yield
    finally:
        filters[:] = [each for each in filters if each is not ours]


@contextmanager
def _root_logger_kept() -> Iterator[None]:
    """TensorFlow gives it a handler, after which the caller's `basicConfig` would do nothing."""
    had_handlers = bool(logging.root.handlers)
    try:
        yield
    finally:
        if not had_handlers:
            logging.root.handlers.clear()


visit = Shared(random_states_kept, _root_logger_kept)


def while_visiting(
    change: Callable[..., AbstractContextManager[object]], *args: Any, **kwargs: Any
) -> None:
    visit.add(partial(change, *args, **kwargs))
