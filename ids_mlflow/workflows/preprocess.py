"""The `preprocess` entry point."""

from typing import Any

from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import data_name, first_stages


@entry_point
def preprocess(**given: Any) -> Result:
    """Read, clean, split, encode and balance. Later runs go on from this one with `from_run`."""
    stages = first_stages(given)

    from ids_mlflow.tracking.lineage import publish_stages
    from ids_mlflow.tracking.runs import tracked
    from ids_mlflow.workflows import logs
    from ids_mlflow.workflows.summary import show_run

    settings = stages.settings.of("data") | {"method": stages.settings.method}
    with tracked("preprocess", f"preprocess {data_name(stages.settings)}") as run:
        logs.log_setup(run, stages, settings)
        logs.log_data_report(run, stages)
        publish_stages(run, stages.source, settings, stages.folders.values())
        run.metrics(stages.timed.seconds)
    return show_run(run, Result(run.id, stages.timed.seconds))
