"""What the terminal shows: progress on stderr, results on stdout."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

QUIET_VARIABLE = "IDS_MLFLOW_QUIET"  # for the workers of a quiet call
_quiet = ContextVar("quiet", default=False)


def is_quiet() -> bool:
    return _quiet.get() or os.environ.get(QUIET_VARIABLE) == "1"


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    token = _quiet.set(quiet or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


def say(message: str) -> None:
    """One line of progress, kept clear of any bar."""
    if not is_quiet():
        tqdm.write(message, file=sys.stderr)


def show(*lines: str) -> None:
    """Results."""
    if not is_quiet():
        print(*lines, sep="\n")


def progress(description: str, **options: Any) -> tqdm:
    """A bar that shows only on a terminal and leaves nothing behind."""
    return tqdm(desc=description, leave=False, disable=is_quiet() or None, **options)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Print a header row and its table: names to the left, figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    show("")
    for name, *cells in rows:
        figures = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        show("  ".join([name.ljust(widths[0]), *figures]))
    show("")


@contextmanager
def muted() -> Iterator[None]:
    """Hold back what native code writes to stderr, unless the block fails."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
