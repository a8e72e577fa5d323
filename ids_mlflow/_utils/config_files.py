"""Read a file that a user writes: settings, a schema, label rules, a sweep or a study."""

from collections.abc import Callable
from itertools import chain, islice
from os.path import expanduser
from pathlib import Path
from typing import Any, TypeVar

import yaml

from ids_mlflow.errors import SettingsError

T = TypeVar("T")
_MAX_DEPTH, _MAX_VALUES = 20, 100_000
_NESTED = dict, list, tuple


def user_path(path: str | Path) -> Path:
    """`Path.expanduser` raises where ~name is no user."""
    return Path(expanduser(path))  # noqa: PTH111


def read_config_file(path: str | Path, parse: Callable[[str], T], setting: str = "") -> T:
    """What `parse` finds wrong is said to be in this file."""
    prefix = setting and f"{setting}: "
    try:
        return parse(user_path(path).read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise SettingsError(f"{prefix}cannot read {path} ({error.strerror})") from error
    except SettingsError as error:
        raise SettingsError(f"{prefix}{path}: {error}") from error


def from_yaml(text: str, typed: bool = False) -> Any:
    """Unless `typed`, `no` and `1` stay the words they are."""
    try:
        content = yaml.safe_load(text) if typed else yaml.load(text, yaml.CBaseLoader)
    except Exception as error:  # a typed value raises what its constructor does
        raise SettingsError(f"it is not valid YAML: {' '.join(str(error).split())}") from error
    # Through aliases, a few lines can stand for any number of values.
    level = [content]
    for _ in range(_MAX_DEPTH):
        nested = (v.values() if isinstance(v, dict) else v for v in level if isinstance(v, _NESTED))
        if not (level := [*islice(chain.from_iterable(nested), _MAX_VALUES)]):
            return content
        if len(level) == _MAX_VALUES:
            break
    raise SettingsError(f"it reaches the limit of {_MAX_DEPTH} levels or {_MAX_VALUES:,} values")
