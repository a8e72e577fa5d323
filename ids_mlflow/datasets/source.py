"""Find the files of a run: a named data set's, or those that the user gives."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import say
from ids_mlflow._utils.places import absolute, short_name
from ids_mlflow.datasets import demo
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.dataset import CUSTOM, Dataset, Files
from ids_mlflow.errors import DataError, SettingsError, listing
from ids_mlflow.readers.files import (
    FlowFile,
    find_paths,
    flow_files,
    natural_order,
    sha256,
    skipped_files,
    told_apart,
)


@dataclass(frozen=True)
class SourceFile:
    path: str
    role: str  # train, val or test
    sha256: str
    where: str = ""  # the path, folder or glob that it was found by; none for a named data set


@dataclass(frozen=True)
class Source:
    dataset: str
    files: tuple[SourceFile, ...]

    @property
    def digest(self) -> str:
        """Names the content, wherever it lies."""
        return cache.digest([(file.role, file.sha256) for file in self.files])

    def flow_files(self) -> list[tuple[FlowFile, str]]:
        """Each table with its role."""
        parts = [(part, file.role) for file in self.files for part in flow_files(Path(file.path))]
        return [*zip(told_apart([part for part, _ in parts]), (r for _, r in parts), strict=True)]

    def name(self, role: str = "train") -> str:
        """The data set's; or that of the file, folder or glob that the user gave."""
        wheres = (file.where for file in self.files if file.role == role and file.where)
        return short_name(next(wheres, CUSTOM)) if self.dataset == CUSTOM else self.dataset

    def skipped(self) -> dict[str, str]:
        """What lies among the user's files and is no table, with the reason."""
        wheres = sorted({file.where for file in self.files if file.where})
        return {name: why for where in wheres for name, why in skipped_files(where).items()}

    def has(self, role: str) -> bool:
        return any(file.role == role for file in self.files)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Source":
        return cls(fields["dataset"], tuple(SourceFile(**file) for file in fields["files"]))


def locate(
    dataset: str | None = None,
    data: str | None = None,
    val_data: str | None = None,
    test_data: str | None = None,
    official_test: bool = True,
    labels: Collection[Path] = (),
) -> Source:
    """Files of `labels` may lie among the flows."""
    given = {"train": data, "val": val_data, "test": test_data}
    paths = {role: find_paths(where) if where else [] for role, where in given.items()}
    for role, found in paths.items():
        paths[role] = [path for path in found if not any(map(path.samefile, labels))] or found
    if data and dataset == "demo":
        raise SettingsError("dataset=demo is generated and reads no data; leave one of the two out")
    if data:
        dataset = dataset or CUSTOM
    else:
        dataset = dataset or "demo"
        paths["train"] = named_paths(DATASETS[dataset], "train")
        if official_test and not test_data:
            paths["test"] = named_paths(DATASETS[dataset], "test")
    wheres = {role: absolute(where) if where else "" for role, where in given.items()}
    files = [
        SourceFile(str(path), role, sha256(path), wheres[role])
        for role in paths
        for path in paths[role]
    ]
    # A file given for validation or test is not trained on, though `data` covers it too.
    roles = {file.sha256: file.role for file in files}
    source = Source(dataset, tuple(file for file in files if roles[file.sha256] == file.role))
    for role in paths:
        if paths[role] and not source.has(role):
            raise DataError(f"{paths[role][0].name} is given for {role} and for another part too")
    return source


def named_paths(dataset: Dataset, role: str) -> list[Path]:
    """The data set's files for training or test: found, or else downloaded."""
    from ids_mlflow.datasets.download import DownloadError, download, set_aside_if_damaged

    if dataset is demo.DEMO:
        return [cache.entry(cache.name_of("demo"), demo.write) / f"{role}.csv"]
    files: Files = getattr(dataset, role)
    if not files.patterns:
        if role == "train":
            raise SettingsError("dataset=custom needs your flows: give them with data=PATH")
        return []
    folder = _folders(dataset)[-1]
    for file in files.downloads:
        set_aside_if_damaged(file, folder)
    if found := present(dataset, files):
        if len(found) < len(files.downloads):
            say(f"Found {len(found)} of the {len(files.downloads)} files of {dataset.name}")
        return found
    wanted = [file.name for part in (dataset.train, dataset.test) for file in part.downloads]
    remedy = (
        f"get {listing(wanted, 10) or ' or '.join(files.patterns)} from {dataset.source} and put "
        f"them in {folder} or in $IDS_MLFLOW_DATA/{folder.name}"
    )
    if not files.downloads:
        raise DataError(f"{dataset.name} is not here and has no direct download; {remedy}")
    try:
        return sorted((download(file, folder) for file in files.downloads), key=natural_order)
    except DownloadError as error:
        raise DataError(f"{error}; {remedy}, where your own copy is used as it is") from error


def present(dataset: Dataset, files: Files) -> list[Path]:
    *users, downloads = _folders(dataset)
    for folder in (*users, downloads):
        for pattern in files.patterns:
            found = [
                path
                for name in (pattern, f"{pattern}.gz")
                for path in sorted(folder.rglob(name))
                if path.is_file() and not path.name.startswith(".")
            ]
            # One folder only, and a file once: two layouts of the same flows may lie side by side.
            beside = (path for path in reversed(found) if path.parent == found[0].parent)
            paths = {path.name.removesuffix(".gz"): path for path in beside}.values()
            unfinished = folder == downloads and len(paths) < len(files.downloads)
            if paths and not unfinished:
                return sorted(paths, key=natural_order)
    return []


def _folders(dataset: Dataset) -> list[Path]:
    roots = [os.environ.get("IDS_MLFLOW_DATA"), cache.root() / "data"]
    name = dataset.name.removesuffix("-full")
    return [Path(root).expanduser().absolute() / name for root in roots if root]
