"""The `calibrate` entry point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ids_mlflow.console import say
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.classes import classes_of
from ids_mlflow.datasets.labels import label_key
from ids_mlflow.datasets.reading import first_chunk, read_chunks
from ids_mlflow.datasets.sampling import Reservoir
from ids_mlflow.datasets.source import Source, locate
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelled import benign_labels, label_column
from ids_mlflow.detection.storage import load_detector
from ids_mlflow.entry_points import entry_point
from ids_mlflow.errors import DataError
from ids_mlflow.tracking.lineage import log_inputs
from ids_mlflow.tracking.models import detector_folder, log_detector, run_of
from ids_mlflow.tracking.registry import check_name
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.workflows.logs import show_run
from ids_mlflow.workflows.register import promote
from ids_mlflow.workflows.result import Result

_DEFAULT_RATE = 0.02
# What CICFlowMeter and others write in the label column of a plain capture.
_PLACEHOLDERS = {"", "no label", "needmanuallabel", "unlabeled", "unlabelled"}
_MAX_FLOWS = 2_000_000


@entry_point
def calibrate(
    *,
    model: str,
    data: str,
    false_alarm_rate: float | None = None,
    label: str | None = None,
    benign: Sequence[str] = (),
    register: str | None = None,
) -> Result:
    """Log a copy of the model that flags the given share of flows like these."""
    check_name(register or "")
    source = locate(data=data)
    with detector_folder(model) as folder:
        detector = load_detector(folder)
        rule, origin = detector.rule, detector.origin
        logits, novelty, others = _benign_signals(detector, source, label, benign)
        if others:
            say(f"Left out {others:,} flows that are not labelled benign")
        before = rule.decide(logits, novelty)
        rule.calibrate(logits, novelty, false_alarm_rate or rule.false_alarm_rate or _DEFAULT_RATE)
        metrics = {
            "flagged_before": float((before.predicted > 0).mean()),
            "flagged_after": float((rule.decide(logits, novelty).predicted > 0).mean()),
            "rows/benign": len(logits),
            "rows/dropped": others,
        }
        trained = run_of(model)
        marks = (
            {k: v for k, v in trained.data.tags.items() if k in ("ids.leaky", "ids.synthetic")}
            if trained
            else {}
        )
        with tracked("calibrate", f"calibrate {origin.method} on {Path(data).name}") as run:
            run.params({"model": model, "data": data, "false_alarm_rate": rule.false_alarm_rate})
            run.params({"dataset": origin.dataset, "method": origin.method, "task": origin.task})
            run.tags({"ids.calibrated_from": model, **marks})
            log_inputs(run, source)
            run.metrics(metrics)
            uri = log_detector(run, detector, folder).uri
    print(
        f"Of {len(logits):,} benign flows, {metrics['flagged_before']:.2%} were flagged "
        f"and now {metrics['flagged_after']:.2%} are"
    )
    result = show_run(run, Result(run.id, metrics, uri))
    if register:
        promote(register, run.id)
    return result


def _benign_signals(
    detector: Detector, source: Source, label: str | None, benign: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The logits and novelty of the benign flows, and how many others there were."""
    dataset, sample, others = DATASETS[source.dataset], Reservoir(_MAX_FLOWS, seed=0), 0
    for file, _ in source.flow_files():
        head = first_chunk(file)
        column = label_column(detector, head, label)
        if column and set(map(label_key, column.read(head, dataset)[0])) <= _PLACEHOLDERS:
            column = None
        for chunk in read_chunks(file):
            features = detector.encoder.transform(detector.read(chunk))
            if column:
                labels, which = column.read(chunk, dataset)
                wanted = benign_labels(detector, benign)
                classes, harmless = classes_of(
                    labels, dataset, "fine", wanted, detector.origin.renames
                )
                features = features[
                    np.array([bool(name) and name == harmless for name in classes], bool)[which]
                ]
            others += len(chunk) - len(features)
            signals = {
                "logits": detector.logits(features),
                "novelty": detector.novelty.score(features),
            }
            sample.add({"label": np.zeros(len(features), np.int16), **signals})
    kept = sample.sample()
    if not len(kept["label"]):
        raise DataError("no flow is labelled benign; name that label with benign=LABEL")
    return kept["logits"], kept["novelty"], others
