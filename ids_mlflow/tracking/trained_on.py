"""Which rows a model was trained on. Its run keeps them, as the model itself holds no flow."""

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Self

import mlflow
import numpy as np

from ids_mlflow.detection.labelled import Labelled
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.store import client

_ARTIFACT = PurePosixPath("data/trained_on.npz")


@dataclass
class TrainedOn:
    rows: np.ndarray | None = None  # sorted fingerprints, if they are known
    files: list[str] = field(default_factory=list)  # checksums

    def log(self, run: Run) -> None:
        path = run.subfolder(str(_ARTIFACT.parent)) / _ARTIFACT.name
        known: dict = {} if self.rows is None else {"rows": self.rows}
        np.savez(path, files=np.array(self.files, "S64"), **known)

    @classmethod
    def of(cls, run: "mlflow.entities.Run | None") -> Self:
        """As much as the run tells. One that logged no fingerprints still has its inputs."""
        if run is None:
            return cls()
        listed = client().list_artifacts(run.info.run_id, str(_ARTIFACT.parent))
        if str(_ARTIFACT) not in (artifact.path for artifact in listed):
            sources = [
                json.loads(used.dataset.source)
                for used in (run.inputs.dataset_inputs if run.inputs else ())
                if any(tag.value == "training" for tag in used.tags)
            ]
            return cls(None, [file["sha256"] for s in sources for file in s.get("files", ())])
        with tempfile.TemporaryDirectory() as folder:
            path = client().download_artifacts(run.info.run_id, str(_ARTIFACT), folder)
            with np.load(path) as stored:
                return cls(stored.get("rows"), stored["files"].astype(str).tolist())

    def has(self, fingerprints: np.ndarray) -> np.ndarray:
        assert self.rows is not None
        nearest = self.rows.take(np.searchsorted(self.rows, fingerprints), mode="clip")
        return nearest == fingerprints

    def in_files(self, found: Labelled) -> np.ndarray:
        """Marks the flows that lie in a training file, whichever part the split gave them to."""
        return np.isin(found.checksums, self.files)[found.places[1]]

    def among(self, found: Labelled) -> np.ndarray:
        """Marks the flows that were trained on; where that is unknown, those that may have been."""
        return self.in_files(found) if self.rows is None else self.has(found.fingerprints)
