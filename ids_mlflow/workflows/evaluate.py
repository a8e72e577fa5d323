"""The `evaluate` entry point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ids_mlflow._utils.console import say
from ids_mlflow._utils.places import short_name
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.batches import say_counts, say_skipped
from ids_mlflow.detection.labelled import Labelled, predict_labelled
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import listing
from ids_mlflow.plugins.evaluator import IdsEvaluator
from ids_mlflow.reporting.errors_table import as_written
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import schema_for
from ids_mlflow.stored.state import write_json
from ids_mlflow.tracking.models import fetch_detector, run_of
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.tracking.trained_on import TrainedOn
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.input_files import log_inputs
from ids_mlflow.workflows.outcomes import outcome_of_files, with_test
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.summary import show_run, show_scores


@entry_point
def evaluate(
    *,
    model: str,
    data: str,
    schema: str | None = None,
    label_rules: str | None = None,
    label: str | None = None,
    benign: Sequence[str] = (),
    label_map: str | None = None,
) -> Result:
    """Score a logged model on labelled files, whole, and log the metrics and figures of a test."""
    timed, stated = Stopwatch(), Stated.read(schema, label, benign, label_map, label_rules)
    source, detector = locate(data=data, labels=stated.rules.paths), fetch_detector(model)
    say_skipped(source.skipped())
    with timed("scoring"):
        found = predict_labelled(detector, source, Labelling.of(detector, stated))
    columns, harmless = listing(found.label_columns), listing(found.benign_labels, 12)
    say(f"Label column: {columns or 'none'}; benign: {harmless or 'none'}")
    say_counts("Dropped rows", found.dropped)
    say_counts("Unscored, and left out", found.unscored)
    rows = {
        "rows/test": len(found.y),
        "rows/dropped": found.dropped.total(),
        "rows/unscored": found.unscored.total(),
    }
    rows |= _count_trained_on(TrainedOn.of(run_of(model)), found)
    if strange := found.classes[len(detector.classes) :]:
        say(
            f"The model has no class {listing(strange)}; label_map aligns classes, "
            "and the binary scores need none"
        )

    origin = detector.origin
    with tracked("evaluate", f"evaluate {origin.method} on {short_name(data)}") as run:
        given = {
            "model": model,
            "data": data,
            "schema": schema,
            "label_rules": label_rules,
            "label": label,
            "benign": benign,
            "label_map": label_map,
        }
        run.params(given | {"dataset": source.name(), "method": origin.method, "task": origin.task})
        log_inputs(
            run, replace(source, files=tuple(replace(file, role="test") for file in source.files))
        )
        write_json(
            run.subfolder("data") / "report.json",
            {
                "dropped_rows": found.dropped,
                "unscored_rows": found.unscored,
                "untrained_classes": strange,
            },
        )
        outcome, files = outcome_of_files(found, detector), [f for f, _ in source.flow_files()]
        own = as_written(files, lambda file: schema_for(file, origin.schema, stated), outcome)
        metrics = IdsEvaluator.report(run, outcome, "test_", rows=True, own_columns=own)
        run.metrics(timed.seconds | rows)
    show_scores(metrics)
    return show_run(run, with_test(Result(run.id, metrics), detector, outcome))


def _count_trained_on(trained_on: TrainedOn, found: Labelled) -> dict[str, int]:
    count = int(np.count_nonzero(trained_on.among(found)))
    share = f"{count:,} of these {len(found.y):,} rows"
    inflated = ", so the scores are inflated" if count > 0.01 * len(found.y) else ""
    if trained_on.rows is not None:
        say(f"The model was trained on {share}{inflated}")
        return {"rows/trained_on": count}
    unknown = "Which rows the model was trained on is unknown"
    if not trained_on.files:
        say(unknown)
        return {}
    say(f"{unknown}; {share} are in its training files{inflated}")
    return {"rows/in_training_files": count}
