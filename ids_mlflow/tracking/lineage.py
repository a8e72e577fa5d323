"""What a run was made from: its settings and the cached stages."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mlflow
import yaml

from ids_mlflow._utils import cache
from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import ModelError
from ids_mlflow.settings.component_parameters import role_of
from ids_mlflow.settings.files import to_plain
from ids_mlflow.stored.state import read_json, write_json
from ids_mlflow.tracking.consistency import stages_agree
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.store import client, get_run

_RECORD = "stages/stages.json"
# The record holds the checksums of the stages, and this tag holds that of the record.
_RECORD_TAG = "ids.stages_digest"


@dataclass
class Earlier:
    """A preprocess or imaging run, with its stages now in the local cache."""

    settings: dict[str, Any]
    source: Source
    stages: dict[str, Path]


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """As a file that the parameter `settings` accepts."""
    plain = {k: to_plain(v) for k, v in settings.items() if v not in (None, ()) or role_of(k)}
    path.write_text(yaml.safe_dump(plain, sort_keys=False, allow_unicode=True), encoding="utf-8")


def settings_of_run(run_id: str) -> dict[str, Any]:
    """Those that it ran with; of a sweep, the best that it found."""
    root = get_run(run_id).info.artifact_uri
    files = {file.path for file in client().list_artifacts(run_id)}
    for name in ("best_settings.yaml", "settings.yaml"):
        if name in files:
            return yaml.safe_load(mlflow.artifacts.load_text(f"{root}/{name}"))
    raise ModelError(f"settings: run {run_id} has none; give one that trained or prepared data")


def publish_stages(
    run: Run, source: Source, settings: dict[str, Any], folders: Iterable[Path]
) -> None:
    """Upload cache entries, each made from the one before, so that any machine can go on."""
    checksums = {}
    for folder in folders:
        client().log_artifacts(run.id, str(folder), f"stages/{folder.name}")
        checksums[folder.name] = cache.manifest(folder)["files"]
    run.subfolder("stages")
    record = {"settings": settings, "source": asdict(source), "stages": list(checksums)}
    write_json(run.folder / _RECORD, record | {"checksums": checksums})
    run.tags({_RECORD_TAG: cache.digest(read_json(run.folder / _RECORD))})


def restore_stages(run_id: str) -> Earlier:
    run = get_run(run_id)
    tags = run.data.tags
    if (
        tags.get("ids.entry_point") not in ("preprocess", "imaging")
        or run.info.status != "FINISHED"
    ):
        raise ModelError(f"from_run: {run_id} is not a finished preprocess or imaging run")
    if _RECORD not in (file.path for file in client().list_artifacts(run_id, "stages")):
        raise _damaged(run_id, _RECORD)
    try:
        record = json.loads(mlflow.artifacts.load_text(f"{run.info.artifact_uri}/{_RECORD}"))
        earlier = Earlier(record["settings"], Source.from_dict(record["source"]), {})
        names, checksums = record["stages"], record.get("checksums", {})
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(run_id, _RECORD) from error
    if _RECORD_TAG in tags and tags[_RECORD_TAG] != cache.digest(record):
        raise _damaged(run_id, _RECORD)
    folder = None
    for name in names:
        fetch = partial(_download, run_id, name, checksums.get(name))
        folder = earlier.stages[name.split("-")[0]] = cache.entry(Path(name).name, fetch, folder)
    if not checksums and not stages_agree(earlier.stages, earlier.settings):
        for folder in earlier.stages.values():
            cache.discard(folder)
        raise _damaged(run_id, "stages")
    return earlier


def _download(run_id: str, name: str, checksums: object, folder: Path) -> None:
    where = f"stages/{name}"
    if not client().list_artifacts(run_id, where):
        raise _damaged(run_id, where)
    for file in Path(client().download_artifacts(run_id, where, str(folder))).iterdir():
        file.rename(folder / file.name)
    shutil.rmtree(folder / "stages")
    if checksums and checksums != cache.checksums(folder):
        raise _damaged(run_id, where)


def _damaged(run_id: str, artifact: str) -> ModelError:
    return ModelError(
        f"from_run: the artifact {artifact} of run {run_id} is damaged or missing; "
        "repeat that run, or give its data in place of from_run"
    )
