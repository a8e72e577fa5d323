"""Refuse a read-only place at once. MLflow would retry for minutes, or find out after training."""

import os
from pathlib import Path

from ids_mlflow._utils import cache
from ids_mlflow.errors import StoreError


def obstacle(path: Path) -> Path | None:
    """The file or folder that keeps this one from being written or made, if any."""
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))  # noqa: PTH110
    wanted = os.W_OK | os.X_OK if nearest.is_dir() else os.W_OK
    return None if os.access(nearest, wanted) else nearest.absolute()


def check_writable(what: str, remedy: str, *paths: Path) -> None:
    for place in filter(None, map(obstacle, paths)):
        raise StoreError(f"cannot write {what}: {place} is read-only; make it writable or {remedy}")


def check_cache() -> None:
    folders = (cache.root() / name for name in ("", "stages", "running"))
    check_writable("the cache", "set IDS_MLFLOW_CACHE to another folder", *folders)


def check_database(url: str, variable: str = "MLFLOW_TRACKING_URI") -> None:
    if path := sqlite_file(url):
        # SQLite keeps its journal beside the file.
        check_writable(path.name, f"set {variable} to another store", path, path.parent)


def sqlite_file(url: str) -> Path | None:
    if not url.startswith(("sqlite:///", "sqlite+pysqlite:///")):
        return None
    from sqlalchemy import make_url

    name = make_url(url).database or ":memory:"
    return None if name.startswith((":memory:", "file:")) else Path(name).resolve()
