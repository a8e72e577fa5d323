"""The `evaluate` entry point."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ids_mlflow.console import say
from ids_mlflow.datasets.classes import read_label_map
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.labelled import judge_labelled
from ids_mlflow.entry_points import entry_point
from ids_mlflow.errors import listing
from ids_mlflow.plugins.evaluator import IdsEvaluator
from ids_mlflow.state import write_json
from ids_mlflow.tracking.lineage import log_inputs
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.workflows.outcomes import outcome_of_files
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stopwatch
from ids_mlflow.workflows.summary import show_run, show_scores


@entry_point
def evaluate(
    *,
    model: str,
    data: str,
    label: str | None = None,
    benign: Sequence[str] = (),
    label_map: str | None = None,
) -> Result:
    """Score a logged model on labelled files, whole, and log the metrics and figures of a test."""
    timed, renames = Stopwatch(), read_label_map(label_map)
    source, detector = locate(data=data), fetch_detector(model)
    with timed("scoring"):
        found = judge_labelled(detector, source, label, benign, renames)
    if found.dropped:
        say(
            "Dropped rows: "
            f"{listing(f'{count:,} {reason}' for reason, count in found.dropped.items())}"
        )
    if strange := found.classes[len(detector.classes) :]:
        say(
            f"The model has no class {listing(strange)}; label_map aligns classes, "
            "and the binary scores need none"
        )

    origin = detector.origin
    with tracked("evaluate", f"evaluate {origin.method} on {Path(data).name}") as run:
        given = {
            "model": model,
            "data": data,
            "label": label,
            "benign": benign,
            "label_map": label_map,
        }
        run.params(
            given | {"dataset": source.dataset, "method": origin.method, "task": origin.task}
        )
        log_inputs(
            run, replace(source, files=tuple(replace(file, role="test") for file in source.files))
        )
        write_json(
            run.subfolder("data") / "report.json",
            {"dropped_rows": found.dropped, "untrained_classes": strange},
        )
        metrics = IdsEvaluator.report(run, outcome_of_files(found, detector), "test_", rows=True)
        run.metrics(
            timed.seconds | {"rows/test": len(found.y), "rows/dropped": sum(found.dropped.values())}
        )
    show_scores(metrics)
    return show_run(run, Result(run.id, metrics))
