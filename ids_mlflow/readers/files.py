"""From a file, folder or glob to byte streams, unpacking .gz and .zip on the way."""

import glob
import gzip
import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, cast

from ids_mlflow._utils import cache
from ids_mlflow.errors import DataError
from ids_mlflow.readers import limits

BLOCK_BYTES = 4 << 20
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".arff", ".xml", ".log", ".labeled"}
_NOTES = ("readme", "license", "licence")


@dataclass(frozen=True)
class FlowFile:
    """A file on disk, or one member of a zip archive."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        return f"{self.path.name}/{self.member}" if self.member else self.path.name

    @property
    def suffix(self) -> str:
        return _suffix(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reading(self.path), ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
            if self.name.lower().endswith(".gz"):
                stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
            yield stream

    def blocks(self) -> Iterator[bytes]:
        packed = self.path.stat().st_size
        with self.open() as stream:
            # On to the end of the line where that is near, which spares the reader a copy.
            while block := stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES // 64):
                _check_size(self.name, stream.tell(), packed)
                yield block


def find_paths(where: str) -> list[Path]:
    """The files that a path, folder or glob stands for, in natural order of their names."""
    path = Path(where).expanduser()
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    paths: list[Path] = []
    for match in matches:
        if match.is_dir():
            inside = (file for file in match.rglob("*") if file.is_file())
            paths += [file for file in inside if _is_table(file.relative_to(match), ".zip")]
        else:
            paths.append(match)
    if not paths:
        raise DataError(f"{where}: no such file, or no table in it; give a file, folder or glob")
    return sorted({path.absolute() for path in paths}, key=natural_order)


def absolute(where: str) -> str:
    """The same path, folder or glob from any working folder."""
    path = Path(where).expanduser()
    return str(path.absolute() if path.exists() else glob.escape(str(Path.cwd())) / path)


def flow_files(path: Path) -> list[FlowFile]:
    if path.suffix.lower() != ".zip":
        return [FlowFile(path)]
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = [item for item in archive.infolist() if not item.is_dir()]
    if len(members) > 1:
        members = [item for item in members if _is_table(PurePath(item.filename))]
    if not members:
        raise DataError(f"{path.name}: the archive holds no table")
    if any(item.flag_bits & 1 for item in members):
        raise DataError(f"{path.name}: the archive has a password; unpack it first")
    _check_size(path.name, sum(item.file_size for item in members), path.stat().st_size)
    return [
        FlowFile(path, name) for name in sorted((m.filename for m in members), key=natural_order)
    ]


def natural_order(path: object) -> list[str]:
    """Sorts day2 before day10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def sha256(path: Path) -> str:
    """The file's checksum. That of a large file is remembered until the file changes."""

    def compute() -> str:
        with _reading(path), path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    stat = path.stat()
    if stat.st_size < 100 << 20:
        return compute()
    name = cache.name_of("checksum", str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    folder = cache.entry(name, lambda folder: (folder / "sha256").write_text(compute()))
    return (folder / "sha256").read_text()


def _suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def _is_table(path: PurePath, *further_suffixes: str) -> bool:
    """Whether a file met in a folder or archive looks like data."""
    hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    name = path.name.lower()
    known = _suffix(name) in {*_TABLE_SUFFIXES, *further_suffixes} or name.endswith(".gz")
    return known and not hidden and not name.startswith(_NOTES)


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
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise DataError(f"{path.name}: truncated or damaged ({error}); copy it again") from error
    except (OSError, NotImplementedError) as error:
        raise DataError(f"{path.name}: cannot be read ({error})") from error
