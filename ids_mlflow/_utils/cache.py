"""Stage outputs on disk, named by what they were made from and verified before use."""

import errno
import json
import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ids_mlflow import __version__
from ids_mlflow._utils.console import say
from ids_mlflow._utils.digest import digest
from ids_mlflow._utils.parallel import cores
from ids_mlflow.errors import DataError

# In each entry: its files' checksums, an id of this build, and that of its parent's.
MANIFEST = "manifest.json"
_SPAN, _BLOCK = 64 << 20, 1 << 20  # bytes for a thread at a time, and for one read

# By entry, the state of its files when this process found them intact, and its manifest.
_verified: dict[Path, tuple[object, dict[str, Any]]] = {}
_temporary: ContextVar[str | None] = ContextVar("cache", default=None)


@contextmanager
def temporary() -> Iterator[None]:
    """A cache that lasts only for this block."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        token = _temporary.set(folder)
        try:
            yield
        finally:
            _temporary.reset(token)


def root() -> Path:
    return Path(
        _temporary.get() or os.environ.get("IDS_MLFLOW_CACHE") or user_cache_path("ids_mlflow")
    ).absolute()


def name_of(stage: str, *inputs: object) -> str:
    """The entry of a stage with these inputs. Another release may compute otherwise."""
    return f"{stage}-{digest(__version__, *inputs)}"


def entry(name: str, build: Callable[[Path], object], parent: Path | None = None) -> Path:
    """The folder of that name, which `build` fills if it is missing or damaged.

    The folder appears whole or not at all, and parallel callers build it once. It is also built
    again if `parent`, the entry that it is made from, has been built again since.
    """
    folder = root() / "stages" / name
    made_from = manifest(parent)["build"] if parent else None

    def is_current() -> bool:
        return parent is None or manifest(folder).get("parent") == made_from

    if _is_intact(folder) and is_current():
        return folder
    with writing(folder):
        if _is_intact(folder):
            if is_current():
                return folder
        elif folder.exists():
            fault = "is damaged" if (folder / MANIFEST).exists() else "has no checksums"
            say(f"The cache entry {name} {fault}; building it again")
        partial = folder.with_suffix(".partial")
        with _unwritable():
            _remove(folder)
            _remove(partial)  # left by a killed run
            partial.mkdir()
        try:
            build(partial)
            written = {"build": uuid.uuid4().hex, "parent": made_from, "files": checksums(partial)}
            (partial / MANIFEST).write_text(json.dumps(written))
            partial.rename(folder)
        finally:
            _remove(partial)
        _verified[folder] = _state(folder), written
    return folder


def manifest(folder: Path) -> dict[str, Any]:
    """That of an entry which this process has opened."""
    return _verified[folder][1]


def checksums(folder: Path) -> dict[str, list[int]]:
    """By file, the CRC-32 of each span: several times as fast as SHA-256, and on every core."""
    spans = [
        (file, start)
        for file in _files(folder)
        if file != folder / MANIFEST
        for start in range(0, file.stat().st_size + 1, _SPAN)
    ]
    found: dict[str, list[int]] = {}
    with ThreadPoolExecutor(cores()) as pool:
        for (file, _), crc in zip(spans, pool.map(_crc32, spans), strict=True):
            found.setdefault(file.relative_to(folder).as_posix(), []).append(crc)
    return found


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold the lock of a path in the cache, to write to it."""
    with _unwritable():
        path.parent.mkdir(parents=True, exist_ok=True)
        held = _lock(path).acquire()
    with held, _unwritable(errno.ENOSPC, errno.EDQUOT):
        yield


def discard(folder: Path) -> None:
    with writing(folder):
        _remove(folder)


def entries() -> dict[Path, int]:
    """Each entry with its size in bytes."""
    sizes = {}
    for folder in sorted(path for path in (root() / "stages").glob("*") if path.is_dir()):
        with suppress(FileNotFoundError):  # another process has just finished or removed it
            sizes[folder] = sum(file.stat().st_size for file in _files(folder))
    return sizes


def clear() -> int:
    """Remove every entry that is not being built, and return the bytes freed."""
    freed = 0
    for folder, size in entries().items():
        with _unwritable(), suppress(Timeout), _lock(folder).acquire(blocking=False):
            _remove(folder)
            freed += size
    return freed


def _is_intact(folder: Path) -> bool:
    """The files are read once in a process, and again only if one is written to."""
    try:
        state = _state(folder)
        if folder not in _verified or _verified[folder][0] != state:
            written = json.loads((folder / MANIFEST).read_bytes())
            if not written["build"] or written["files"] != checksums(folder):
                return False
            _verified[folder] = state, written
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return True


def _state(folder: Path) -> object:
    stats = {file: file.stat() for file in _files(folder)}
    return {file: (stat.st_ino, stat.st_size, stat.st_ctime_ns) for file, stat in stats.items()}


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _crc32(span: tuple[Path, int]) -> int:
    (file, start), crc = span, 0
    with file.open("rb") as stream:
        stream.seek(start)
        while stream.tell() < start + _SPAN and (block := stream.read(_BLOCK)):
            crc = zlib.crc32(block, crc)
    return crc


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"))


@contextmanager
def _unwritable(*only: int) -> Iterator[None]:
    """Blame the cache for an OSError, or for those with these numbers."""
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise DataError(
            f"cannot write to the cache in {root()} ({error.strerror}); "
            "set IDS_MLFLOW_CACHE to a folder that you can write to and that has room"
        ) from error
