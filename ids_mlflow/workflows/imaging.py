"""The `imaging` entry point."""

from pathlib import Path
from typing import Any

from ids_mlflow._utils.console import say
from ids_mlflow.errors import SettingsError
from ids_mlflow.reporting.export import export_npz, export_png
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import first_stages


@entry_point
def imaging(
    *, from_run: str | None = None, export: str | None = None, output: str = "images", **given: Any
) -> Result:
    """Fit a method on the training rows, log samples of its images, and export them if asked."""
    folder = Path(output).expanduser()
    if export and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise SettingsError(f"output: {folder} is not empty; give a new folder")
    stages = first_stages(given, from_run).with_imager()
    if stages.imager is None:
        raise SettingsError(
            f"method={stages.settings.method} makes no images; choose one that does, such as gabor"
        )

    from ids_mlflow.tracking.lineage import publish_stages
    from ids_mlflow.tracking.runs import tracked
    from ids_mlflow.workflows import logs
    from ids_mlflow.workflows.summary import show_run

    settings = stages.settings.of("data", "imaging")
    with tracked("imaging", f"imaging {stages.name}") as run:
        logs.log_setup(run, stages, settings)
        logs.log_data_report(run, stages)
        logs.log_images(run, stages, stages.imager)
        publish_stages(run, stages.source, settings, stages.folders.values())
        if export:
            folder.mkdir(parents=True, exist_ok=True)
            with stages.timed("export"):
                write = export_npz if export == "npz" else export_png
                write(folder, stages.prepared, stages.imager)
            say(f"Wrote the images to {folder}")
        run.metrics(stages.timed.seconds)
    return show_run(run, Result(run.id, stages.timed.seconds))
