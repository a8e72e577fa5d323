"""What a run was made from: its input files, its settings and the cached stages."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mlflow
import yaml
from mlflow.entities import DatasetInput, InputTag

from ids_mlflow import cache
from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import ModelError
from ids_mlflow.parameter import as_text
from ids_mlflow.plugins.dataset import FlowDataset, FlowSource
from ids_mlflow.state import write_json
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.store import client, get_run

_CONTEXTS = {"train": "training", "val": "validation", "test": "test"}
_RECORD = "stages/stages.json"


@dataclass
class Earlier:
    """A preprocess or imaging run, with its stages now in the local cache."""

    settings: dict[str, Any]
    source: Source
    stages: dict[str, Path]


def log_inputs(run: Run, source: Source) -> None:
    inputs = []
    for role, context in _CONTEXTS.items():
        if files := [{"path": f.path, "sha256": f.sha256} for f in source.files if f.role == role]:
            dataset = FlowDataset(
                FlowSource(source.dataset, files, role), f"{source.dataset} {context}"
            )
            inputs.append(
                DatasetInput(
                    dataset._to_mlflow_entity(), [InputTag("mlflow.data.context", context)]
                )
            )
    client().log_inputs(run.id, inputs)
    run.tags({"ids.data_digest": source.digest})


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """As a file that the parameter `settings` accepts."""
    plain = {
        k: as_text(v) if isinstance(v, tuple) else v
        for k, v in settings.items()
        if v not in (None, ())
    }
    path.write_text(yaml.safe_dump(plain, sort_keys=False, allow_unicode=True), encoding="utf-8")


def publish_stages(
    run: Run, source: Source, settings: dict[str, Any], folders: Iterable[Path]
) -> None:
    """Upload cache entries, so that a run on any machine can go on from them."""
    names = []
    for folder in folders:
        client().log_artifacts(run.id, str(folder), f"stages/{folder.name}")
        names.append(folder.name)
    run.subfolder("stages")
    write_json(
        run.folder / _RECORD, {"settings": settings, "source": asdict(source), "stages": names}
    )


def restore_stages(run_id: str) -> Earlier:
    run = get_run(run_id)
    if (
        run.data.tags.get("ids.entry_point") not in ("preprocess", "imaging")
        or run.info.status != "FINISHED"
    ):
        raise ModelError(f"from_run: {run_id} is not a finished preprocess or imaging run")
    record = json.loads(mlflow.artifacts.load_text(f"{run.info.artifact_uri}/{_RECORD}"))
    stages = {
        name.split("-")[0]: cache.entry(Path(name).name, partial(_download, run_id, name))
        for name in record["stages"]
    }
    return Earlier(record["settings"], Source.from_dict(record["source"]), stages)


def _download(run_id: str, name: str, folder: Path) -> None:
    for file in Path(client().download_artifacts(run_id, f"stages/{name}", str(folder))).iterdir():
        file.rename(folder / file.name)
    shutil.rmtree(folder / "stages")
