"""`method__NAME` and `network__NAME`: the parameters that a component brings with it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ids_mlflow.components import (
    BUILT_IN,
    METHODS,
    classifier_class,
    defaults_of,
    settings_of,
)
from ids_mlflow.errors import SettingsError, suggestion

_WORDS = {"true": True, "false": False, "none": None, "null": None, "": None}


def role_of(name: str) -> str | None:
    """
    >>> role_of("method__k"), role_of("method")
    ('method', None)
    """
    role, _, key = name.partition("__")
    return role if key and role in BUILT_IN else None


def names_of(role: str, component: str) -> list[str]:
    return [f"{role}__{key}" for key in (*settings_of(role, component), *_plain(role, component))]


def check_known(names: Iterable[str], role: str, components: Iterable[str]) -> None:
    """Refuse a parameter of this role that none of the components has."""
    wanted, components = [name for name in names if role_of(name) == role], list(components)
    known = [name for each in components for name in names_of(role, each)] if wanted else []
    for name in (name for name in wanted if name not in known):
        remedy = suggestion(name, dict.fromkeys(known)) if known else "leave it out"
        raise SettingsError(f"{role}={','.join(components)} has no parameter {name}; {remedy}")


def values_of(role: str, component: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All its parameters that no setting holds: what is given, over its defaults."""
    checked = {}
    if role == "method" and component in METHODS and _plain(role, component):
        checked = classifier_class(METHODS[component].classifier).PARAMETERS
    values = {}
    for key, default in _plain(role, component).items():
        name = f"{role}__{key}"
        if name not in given:
            values[name] = default
        elif key in checked:
            parsed = checked[key].parse(name, given[name])
            values[name] = default if parsed is None else parsed
        else:
            values[name] = _like(default, given[name])
    return values


def plain_value(name: str, value: Any) -> Any:
    """Text stays text, until the component's default tells what it stands for."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if not _is_plain(value):
        raise SettingsError(
            f"{name} takes a number, a word or a list of them; set anything else in the object"
        )
    return tuple(value) if isinstance(value, list) else value


def literal(text: str) -> Any:
    """
    >>> [literal(text) for text in ("3", "1e-3", "True", "none", "relu")]
    [3, 0.001, True, None, 'relu']
    """
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.strip().lower(), text.strip())


def _like(default: Any, value: Any) -> Any:
    if isinstance(value, str):
        if isinstance(default, tuple) or ("," in value and not isinstance(default, str)):
            return tuple(literal(item) for item in value.split(",") if item.strip())
        # A default such as "auto" may stand in for a number, but "none" may be one of its words.
        if not isinstance(default, str) or type(literal(value)) in (int, float):
            value = literal(value)
    if isinstance(default, tuple) and not isinstance(value, tuple | None):
        return (value,)
    return float(value) if isinstance(default, float) and type(value) is int else value


def _plain(role: str, component: str) -> dict[str, Any]:
    """The parameters that can be logged, and so can be given."""
    defaults = defaults_of(role, component).items()
    return {key: plain_value(key, value) for key, value in defaults if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, int | float | str | None) for item in items)
