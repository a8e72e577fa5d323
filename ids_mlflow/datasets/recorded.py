"""Find the files that a run recorded again, and refuse them if they have changed."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.dataset import Files
from ids_mlflow.datasets.source import Source, named_paths
from ids_mlflow.errors import DataError
from ids_mlflow.readers.files import find_paths, sha256


def verified_paths(dataset: str, role: str, checksums: dict[str, str]) -> list[Path]:
    """The files that a run recorded: where they were, or else where the named data set is now."""
    paths, named = [], None
    for recorded, checksum in checksums.items():
        path = Path(recorded)
        if not (path.is_file() and sha256(path) == checksum):
            files = getattr(DATASETS[dataset], role, Files())
            published = dataset == "demo" or any(
                fnmatch(path.name.removesuffix(".gz"), p) for p in files.patterns
            )
            if published and named is None:
                named = {sha256(other): other for other in named_paths(DATASETS[dataset], role)}
            if not named or checksum not in named:
                cause = (
                    "has changed since it was logged (its checksum differs)"
                    if path.exists()
                    else "is not here"
                )
                raise DataError(f"{path} {cause}; restore the file")
            path = named[checksum]
        paths.append(path)
    return paths


@dataclass(frozen=True)
class Selection:
    """One part of a source in a few bytes, for when its files are too many to list."""

    where: str
    without: list[str]  # where the files of the later parts are, which `where` may cover too
    count: int
    sha256: str  # of the files' checksums

    @classmethod
    def of(cls, source: Source, role: str) -> "Selection":
        files = [file for file in source.files if file.role == role]
        later = {"train": ("val", "test"), "val": ("test",)}.get(role, ())
        without = {file.where for file in source.files if file.role in later and file.where}
        joint = _joint_sha256(file.sha256 for file in files)
        return cls(files[0].where, sorted(without), len(files), joint)

    def paths(self, dataset: str, role: str) -> list[Path]:
        """The files, found again as they were then."""
        others: set[str] = set()
        for where in self.without:
            with suppress(DataError):  # what is gone need not be left out
                others.update(map(sha256, find_paths(where)))
        found = find_paths(self.where) if self.where else named_paths(DATASETS[dataset], role)
        checksums = {path: sha for path in found if (sha := sha256(path)) not in others}
        # A folder of logs grows. The files that have come since are the newest.
        oldest = set(sorted(checksums, key=lambda path: path.stat().st_mtime_ns)[: self.count])
        paths = [path for path in checksums if path in oldest]
        if _joint_sha256(checksums[path] for path in paths) != self.sha256:
            raise DataError(
                f"the {self.count:,} files of {self.where or dataset} have changed since they were "
                f"logged (there are {len(checksums):,}, and their checksum differs); restore them"
            )
        return paths


def _joint_sha256(checksums: Iterable[str]) -> str:
    return hashlib.sha256("".join(checksums).encode()).hexdigest()
