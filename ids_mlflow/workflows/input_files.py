"""Log the files of a run as its inputs."""

import os
from itertools import product
from pathlib import Path

from mlflow.entities import DatasetInput, InputTag

from ids_mlflow.datasets.source import Source
from ids_mlflow.errors import listing
from ids_mlflow.plugins.dataset import FlowDataset, FlowSource
from ids_mlflow.tracking.internals import as_entity
from ids_mlflow.tracking.runs import Run

_CONTEXTS = {"train": "training", "val": "validation", "test": "test"}


def log_inputs(run: Run, *sources: Source) -> None:
    inputs, sources = [], (*dict.fromkeys(sources),)
    for source, (role, context) in product(sources, _CONTEXTS.items()):
        if source.has(role):
            dataset = FlowDataset(FlowSource.of(source, role), _input_name(source, role))
            tag = InputTag("mlflow.data.context", context)
            inputs.append(DatasetInput(as_entity(dataset), [tag]))
    run.send(lambda store: store.log_inputs(run.id, inputs))
    run.tags({"ids.data_digest": [source.digest for source in sources]})
    # Every file, however many, in the form that `sha256sum --check` reads.
    lines = dict.fromkeys(f"{f.sha256}  {f.path}\n" for source in sources for f in source.files)
    (run.folder / "inputs.sha256").write_bytes(os.fsencode("".join(lines)))


def _input_name(source: Source, role: str) -> str:
    """The UI shows nothing of a source of our own type, so the name holds the files."""
    files = listing((Path(file.path).name for file in source.files if file.role == role), 3)
    name = source.name(role)
    return (files if name == files else f"{name}: {files}")[:400]
