"""Errors that a user can act on. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class IdsMlflowError(Exception):
    """Root of every error that this package raises on purpose."""


class SettingsError(IdsMlflowError):
    """A parameter is unknown, out of range or at odds with another."""


class DataError(IdsMlflowError):
    """A file is missing, unreadable, ambiguous or past a limit."""


class ModelError(IdsMlflowError):
    """A model or run cannot be found, loaded or trained."""


class StoreError(IdsMlflowError):
    """A store, server or folder cannot be reached or written. It says nothing about the input."""


@contextmanager
def blamed_on(subject: str, remedy: str = "") -> Iterator[None]:
    """For what a user's own code raises, which may be anything."""
    try:
        yield
    except IdsMlflowError as error:
        raise SettingsError(f"{subject}: {error}") from error
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        raise SettingsError(f"{subject}: {cause}" + (remedy and f"; {remedy}")) from error


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """The remedy for a name that is not among the valid ones."""
    names = list(valid)
    nearest = get_close_matches(wrong, names, n=1)
    if len(names) > 12 and nearest:
        return f"did you mean {nearest[0]!r}?"
    choices = f"choose from {listing(names, 12)}"
    return f"did you mean {nearest[0]!r}? Or {choices}" if nearest else choices
