"""Stage outputs on disk, named by what they were made from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ids_mlflow import __version__


def root() -> Path:
    return Path(os.environ.get("IDS_MLFLOW_CACHE") or user_cache_path("ids_mlflow")).absolute()


def digest(*parts: object) -> str:
    """A short, stable name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def name_of(stage: str, *inputs: object) -> str:
    """The entry of a stage with these inputs. Another release may compute otherwise."""
    return f"{stage}-{digest(__version__, *inputs)}"


def entry(name: str, build: Callable[[Path], object]) -> Path:
    """The folder of that name, which `build` fills if it is not there yet.

    The folder appears whole or not at all, and parallel callers build it once.
    """
    folder = root() / "stages" / name
    if not folder.exists():
        with _lock(folder):
            if not folder.exists():
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)  # left by a killed run
                partial.mkdir()
                try:
                    build(partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    return folder


def entries() -> dict[Path, int]:
    """Each entry with its size in bytes."""
    folders = sorted(path for path in (root() / "stages").glob("*") if path.is_dir())
    return {folder: sum(file.stat().st_size for file in folder.rglob("*")) for folder in folders}


def clear() -> int:
    """Remove every entry that is not being built, and return the bytes freed."""
    freed = 0
    for folder, size in entries().items():
        try:
            with _lock(folder).acquire(blocking=False):
                # Renamed first, so that no run finds a half-removed entry.
                shutil.rmtree(folder.replace(folder.with_suffix(".removed")))
        except Timeout:
            continue
        freed += size
    return freed


def _lock(folder: Path) -> FileLock:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))
