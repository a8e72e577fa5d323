"""Flow files as an MLflow dataset, which loads back with its checksums verified."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlflow.data.dataset import Dataset
from mlflow.data.dataset_source import DatasetSource
from mlflow.utils.validation import MAX_DATASET_SOURCE_SIZE

if TYPE_CHECKING:
    import pandas as pd

    from ids_mlflow.datasets.source import Source


class FlowSource(DatasetSource):
    """One part, `role`, of a data set.

    `files` have a `path` and a `sha256`. Where MLflow has no room for that list, `selection` has
    the fields of a `Selection` in its place.
    """

    def __init__(
        self,
        dataset: str,
        files: list[dict[str, str]],
        role: str = "train",
        selection: dict[str, Any] | None = None,
    ) -> None:
        self.dataset, self.files, self.role, self.selection = dataset, files, role, selection

    @classmethod
    def of(cls, source: "Source", role: str) -> "FlowSource":
        from ids_mlflow.datasets.recorded import Selection

        files = [{"path": f.path, "sha256": f.sha256} for f in source.files if f.role == role]
        listed = cls(source.dataset, files, role)
        if len(listed.to_json()) <= MAX_DATASET_SOURCE_SIZE:
            return listed
        return cls(source.dataset, [], role, asdict(Selection.of(source, role)))

    @staticmethod
    def _get_source_type() -> str:
        return "ids_flows"

    @staticmethod
    def _can_resolve(raw_source: Any) -> bool:
        return False  # a bare path is for MLflow's own sources

    @classmethod
    def _resolve(cls, raw_source: Any) -> "FlowSource":
        return from_flows(raw_source).source

    def to_dict(self) -> dict[str, Any]:
        fields = {"dataset": self.dataset, "files": self.files, "role": self.role}
        return fields | ({"selection": self.selection} if self.selection else {})

    @classmethod
    def from_dict(cls, source_dict: dict[str, Any]) -> "FlowSource":
        return cls(**source_dict)

    def paths(self) -> list[Path]:
        """The files on this machine. A named data set's are looked up, or downloaded, again."""
        from ids_mlflow.datasets.recorded import Selection, verified_paths

        if self.selection:
            return Selection(**self.selection).paths(self.dataset, self.role)
        return verified_paths(
            self.dataset, self.role, {file["path"]: file["sha256"] for file in self.files}
        )

    def load(self) -> "pd.DataFrame":
        """All rows, under the files' own column names."""
        from ids_mlflow.schema.frames import read_frame

        return read_frame(self.paths())


class FlowDataset(Dataset):
    source: FlowSource

    def _compute_digest(self) -> str:
        """Of the paths too: an experiment keeps only the first source of a name and digest."""
        return hashlib.sha256(self.source.to_json().encode()).hexdigest()[:16]

    @property
    def df(self) -> "pd.DataFrame":
        return self.source.load()

    @property
    def profile(self) -> dict[str, Any]:
        selection = self.source.selection
        return {"files": selection["count"] if selection else len(self.source.files)}

    @property
    def schema(self) -> None:
        return None

    def to_dict(self) -> dict[str, str]:
        return {**super().to_dict(), "profile": json.dumps(self.profile)}


def from_flows(
    data: str | Path | None = None,
    *,
    dataset: str | None = None,
    role: str = "train",
    name: str | None = None,
    digest: str | None = None,
) -> FlowDataset:
    """`mlflow.data.from_flows`: a file, folder or glob, or one `role` of a named data set."""
    from ids_mlflow.datasets.source import locate
    from ids_mlflow.errors import DataError
    from ids_mlflow.settings import parse

    source = locate(**parse({"dataset": dataset, "data": data}), official_test=role == "test")
    if data:
        source = replace(source, files=tuple(replace(file, role=role) for file in source.files))
    if not source.has(role):
        raise DataError(f"{source.name()} has no {role} part")
    return FlowDataset(FlowSource.of(source, role), name or source.name(role), digest)
