"""The `train` entry point."""

from typing import Any

from ids_mlflow._utils.console import show
from ids_mlflow.detection.fit import check_trainable
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import first_stages


@entry_point
def train(*, from_run: str | None = None, register: str | None = None, **given: Any) -> Result:
    """From flows to a logged model. Any setting can be given, as in `train(method="gabor")`."""
    stages = first_stages(given, from_run).with_imager()
    check_trainable(stages.prepared, stages.settings)

    # Only now, so that bad input is refused without waiting for MLflow.
    from ids_mlflow.tracking.runs import tracked
    from ids_mlflow.tracking.ui import command
    from ids_mlflow.workflows.register import check_registrable, promote
    from ids_mlflow.workflows.summary import show_run
    from ids_mlflow.workflows.training_run import train_and_log

    if register:
        check_registrable(register, stages.settings, stages.kept_labels)
    with tracked("train", stages.name) as run:
        result = train_and_log(run, stages)
    show_run(run, result)
    if register:
        promote(register, run.id)
    if stages.prepared.dataset.synthetic:
        show(f"These flows were synthetic. For real ones: {command()} train --dataset nsl-kdd")
    return result
