"""From a file, folder or glob to byte streams, unpacking them on the way."""

import bz2
import glob
import gzip
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePath
from typing import IO, Any

from ids_mlflow._utils import cache
from ids_mlflow._utils.digest import file_sha256
from ids_mlflow._utils.places import places
from ids_mlflow.errors import DataError, listing
from ids_mlflow.readers import limits
from ids_mlflow.readers.selection import HEAD_BYTES, select, suffix_of

BLOCK_BYTES = 4 << 20
_DAMAGE = EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError


@contextmanager
def _open_zstd(stream: IO[bytes]) -> Iterator[Any]:
    # Imported here, so that a served model does without it.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(stream) as unpacked:
            yield unpacked
    except zstd.ZstdError as error:
        raise zlib.error(error) from error


_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _open_zstd,  # a frame, or a skippable one
}


@dataclass(frozen=True)
class FlowFile:
    """A file on disk, or one member of a zip archive."""

    path: Path
    member: str | None = None
    folder: str = field(default="", compare=False)  # shown in the name; see `told_apart`

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.folder, self.path.name, self.member]))

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reading(self.path), ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
            yield stack.enter_context(_unpacked(stream))

    def blocks(self) -> Iterator[bytes]:
        packed = self.path.stat().st_size
        with self.open() as stream:
            # On to the end of the line where that is near, which spares the reader a copy.
            while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES // 64):
                _check_size(self.name, stream.tell(), packed)
                yield block


def find_paths(where: str) -> list[Path]:
    """The files that a path, folder or glob stands for, in natural order of their names."""
    if len(parts := places(where)) > 1:
        return sorted({path for part in parts for path in find_paths(part)}, key=natural_order)
    _, paths, skipped = _survey(*parts)
    if not paths:
        seen = listing((f"{name} ({why})" for name, why in skipped.items()), 3)
        found = f"no table in it, only {seen}" if skipped else "no such file, or no table in it"
        raise DataError(f"{where}: {found}; give a file, folder or glob")
    return paths


def skipped_files(where: str) -> dict[str, str]:
    """The files and archive members under a path, folder or glob that are not read, and why."""
    if len(parts := places(where)) > 1:
        return {name: why for part in parts for name, why in skipped_files(part).items()}
    top, paths, skipped = _survey(*parts)
    for path in filter(_is_zip, paths):
        name = path.relative_to(top).as_posix()
        skipped |= {f"{name}/{member}": why for member, why in _members(path)[1].items()}
    return skipped


def flow_files(path: Path) -> list[FlowFile]:
    if not _is_zip(path):
        return [FlowFile(path)]
    members, _ = _members(path)
    if not members:
        raise DataError(f"{path.name}: the archive holds no table")
    return [FlowFile(path, name) for name in members]


def told_apart(files: Sequence[FlowFile]) -> list[FlowFile]:
    """The same files, named with their subfolders if two would else have one name."""
    names = Counter((file.path.name, file.member) for file in set(files))
    if max(names.values(), default=1) == 1:
        return list(files)
    top = os.path.commonpath([file.path.parent for file in files])
    return [replace(f, folder="/".join(f.path.parent.relative_to(top).parts)) for f in files]


def natural_order(path: object) -> list[str]:
    """Sorts day2 before day10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def sha256(path: Path) -> str:
    """The file's checksum. That of a large file is remembered until the file changes."""

    def compute() -> str:
        with _reading(path):
            return file_sha256(path)

    stat = path.stat()
    if stat.st_size < 100 << 20:
        return compute()
    name = cache.name_of("checksum", str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    folder = cache.entry(name, lambda folder: (folder / "sha256").write_text(compute()))
    return (folder / "sha256").read_text()


def files_under(where: str) -> tuple[Path, dict[str, Path], set[str]]:
    """For a folder or glob: its top, all its files by name from there, and those that it names."""
    path = Path(where).expanduser()
    if path.exists():
        top, matches = path, [path]
    else:
        matches = [*map(Path, glob.glob(str(path), recursive=True))]
        # Up to the first wildcard; an escaped one only makes the names longer.
        top = Path(*takewhile(lambda part: not re.search(r"[*?[]", part), path.parts))
    named = {match for match in matches if not match.is_dir()}
    inside = {file for match in set(matches) - named for file in match.rglob("*")}
    found = sorted(named | {file for file in inside if not file.is_dir()}, key=natural_order)
    files = {file.relative_to(top).as_posix(): file for file in found}
    return (
        top,
        files,
        {name for name, file in files.items() if file in named and file not in inside},
    )


def _survey(where: str) -> tuple[Path, list[Path], dict[str, str]]:
    """The folder that names are relative to, the files to read, and the others with the reason."""
    path = Path(where).expanduser()
    if path.exists() and not path.is_dir():
        return path.absolute().parent, [path.absolute()], {}
    top, files, named = files_under(where)
    skipped = select({name: partial(_head_of_file, file) for name, file in files.items()}, named)
    paths = [file.absolute() for name, file in files.items() if name not in skipped]
    return top.absolute(), paths, skipped


def _members(path: Path) -> tuple[list[str], dict[str, str]]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        items = {item.filename: item for item in archive.infolist() if not item.is_dir()}
        if any(item.flag_bits & 1 for item in items.values()):
            raise DataError(f"{path.name}: the archive has a password; unpack it first")
        names = sorted(items, key=natural_order)
        heads = {name: partial(_head, path, partial(archive.open, name)) for name in names}
        nested = [name for name in names if _is_zip(PurePath(name))]
        skipped = dict.fromkeys(nested, "an archive in an archive; unpack it first")
        if len(names) > 1:
            skipped |= select({name: heads[name] for name in names if name not in skipped})
    names = [name for name in names if name not in skipped]
    _check_size(path.name, sum(items[name].file_size for name in names), path.stat().st_size)
    return names, skipped


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def is_packed(head: bytes) -> bool:
    return any(re.match(magic, head) for magic in _UNPACKERS)


@contextmanager
def unpacking(path: Path, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """The content of a file that is open already."""
    with _reading(path), _unpacked(stream) as content:
        yield content


def _unpacked(stream: Any) -> AbstractContextManager[IO[bytes]]:
    start = stream.peek(10)
    unpack = next((u for magic, u in _UNPACKERS.items() if re.match(magic, start)), None)
    return unpack(stream) if unpack else stream


def _head_of_file(path: Path) -> bytes | None:
    # Opening a pipe would wait for its writer.
    return _head(path, lambda: path.open("rb")) if path.is_file() else b""


def _head(path: Path, opener: Callable[[], IO[bytes]]) -> bytes | None:
    with suppress(DataError), _reading(path), opener() as packed, _unpacked(packed) as stream:
        return stream.read(HEAD_BYTES)
    return None


def _check_size(name: str, unpacked: int, packed: int) -> None:
    believable = max(limits.PACKING_RATIO_FROM_BYTES, packed * limits.MAX_PACKING_RATIO)
    if unpacked > min(believable, limits.MAX_UNPACKED_BYTES):
        raise DataError(
            f"{name}: unpacks to more than {limits.MAX_PACKING_RATIO} times its size or "
            f"{limits.MAX_UNPACKED_BYTES >> 30} GB, which is the limit; unpack or split it first"
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataError(f"{path.name}: truncated or damaged ({error}); copy it again") from error
    except (OSError, NotImplementedError) as error:
        raise DataError(f"{path.name}: cannot be read ({error})") from error
