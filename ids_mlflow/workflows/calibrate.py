"""The `calibrate` entry point."""

from collections.abc import Sequence

import numpy as np

from ids_mlflow._utils.console import say, show
from ids_mlflow._utils.places import short_name
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.batches import say_counts, say_skipped
from ids_mlflow.detection.benign import benign_signals
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.detection.rule import signals_of
from ids_mlflow.detection.storage import load_detector
from ids_mlflow.detection.thresholds import DEFAULT_RATE, Signals
from ids_mlflow.errors import listing
from ids_mlflow.schema.stated import Stated
from ids_mlflow.tracking.models import detector_folder, log_detector, run_of
from ids_mlflow.tracking.registry import check_name
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.tracking.trained_on import TrainedOn
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.input_files import log_inputs
from ids_mlflow.workflows.register import promote
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.summary import show_run


@entry_point
def calibrate(
    *,
    model: str,
    data: str,
    false_alarm_rate: float | None = None,
    schema: str | None = None,
    label_rules: str | None = None,
    label: str | None = None,
    benign: Sequence[str] = (),
    label_map: str | None = None,
    register: str | None = None,
) -> Result:
    """Log a copy of the model that flags the given share of flows like these."""
    if register:
        check_name(register)
    stated = Stated.read(schema, label, benign, label_map, label_rules)
    source = locate(data=data, labels=stated.rules.paths)
    say_skipped(source.skipped())
    with detector_folder(model) as folder:
        detector = load_detector(folder)
        rule, origin = detector.rule, detector.origin
        found = benign_signals(detector, source, Labelling.of(detector, stated))
        logits, others = found.logits, found.others
        say_counts("Dropped rows", found.dropped)
        say_counts("Unscored, and left out", found.unscored)
        if found.unlabelled:
            say(f"No labels, so taken for benign: {listing(found.unlabelled)}")
        before = rule.decide(logits, *others)
        flows = Signals(signals_of(logits, *others), np.ones(len(logits), np.int32))
        rule.hold(false_alarm_rate or rule.false_alarm_rate or DEFAULT_RATE, flows)
        metrics = {
            "flagged_before": float((before.predicted > 0).mean()),
            "flagged_after": float((rule.decide(logits, *others).predicted > 0).mean()),
            "rows/benign": len(logits),
            "rows/dropped": found.dropped.total(),
            "rows/unscored": found.unscored.total(),
        }
        trained = run_of(model)
        tags = trained.data.tags if trained else {}
        marks = {k: v for k, v in tags.items() if k in ("ids.leaky", "ids.synthetic")}
        with tracked("calibrate", f"calibrate {origin.method} on {short_name(data)}") as run:
            run.params({"model": model, "data": data, "false_alarm_rate": rule.false_alarm_rate})
            run.params({"dataset": source.name(), "method": origin.method, "task": origin.task})
            run.tags({"ids.calibrated_from": model, **marks})
            log_inputs(run, source)
            TrainedOn.of(trained).log(run)
            run.metrics(metrics)
            uri = log_detector(run, detector, folder).uri
    show(
        f"Of {len(logits):,} benign flows, {metrics['flagged_before']:.2%} were flagged "
        f"and now {metrics['flagged_after']:.2%} are"
    )
    result = show_run(run, Result(run.id, metrics, uri))
    if register:
        promote(register, run.id)
    return result
