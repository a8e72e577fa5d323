"""Settings, sweep and study files: a user's, or one that ships with the package."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from ids_mlflow._utils.config_files import from_yaml, read_config_file, user_path
from ids_mlflow.errors import SettingsError, suggestion


def read_yaml(path: str | Path) -> dict[str, Any]:
    content = read_config_file(path, partial(from_yaml, typed=True))
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold `name: value` lines")
    return content


def shipped(suffix: str = ".yaml") -> dict[str, Path]:
    paths = sorted(Path(str(files("ids_mlflow.sweeps"))).glob("*.yaml"))
    return {_stem(path): path for path in paths if path.name == _stem(path) + suffix}


@contextmanager
def read_file(where: str, suffix: str = ".yaml") -> Iterator[tuple[str, dict[str, Any]]]:
    """Its name and content. What the block finds wrong is said to be in this file."""
    path = user_path(where)
    if not path.is_file():
        name, known = _stem(path), shipped(suffix)
        if path.parent.name not in ("", "sweeps") or name not in known:
            raise SettingsError(f"config: there is no file {where}; {suggestion(name, known)}")
        path = known[name]
    content = read_yaml(path)
    try:
        yield path.stem.removesuffix(".study"), content
    except SettingsError as error:
        raise SettingsError(f"{path.name}: {error}") from error


def mapping(name: str, content: Any) -> dict[str, Any]:
    if content is not None and not isinstance(content, dict):
        raise SettingsError(f"{name} must hold `name: value` lines")
    return content or {}


def to_plain(value: Any) -> Any:
    """In the types that YAML has. Of a user's component that leaves the name."""
    if isinstance(value, tuple):
        return [*map(to_plain, value)]
    return str(value) if isinstance(value, str) else value


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]
