"""What a detector makes of a site's benign flows, to set its thresholds by."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ids_mlflow.console import progress
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.chunk import Chunk
from ids_mlflow.datasets.classes import classes_of
from ids_mlflow.datasets.labels import LabelColumn, label_key
from ids_mlflow.datasets.reading import first_chunk, read_chunks
from ids_mlflow.datasets.sampling import Reservoir, Rows
from ids_mlflow.datasets.source import Source
from ids_mlflow.datasets.table import Flows
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelled import benign_labels, label_column
from ids_mlflow.errors import DataError
from ids_mlflow.parallel import cores, ordered_map

# What CICFlowMeter and others write in the label column of a plain capture.
_PLACEHOLDERS = {"", "no label", "needmanuallabel", "unlabeled", "unlabelled"}
_MAX_FLOWS = 2_000_000


def benign_signals(
    detector: Detector, source: Source, label: str | None, benign: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The logits and novelty of the benign flows, and how many others there were."""
    dataset, wanted = DATASETS[source.dataset], benign_labels(detector, benign)

    def signals(column: LabelColumn | None, chunk: Chunk) -> tuple[int, Rows]:
        flows = detector.read(chunk)
        if column:
            labels, which = column.read(chunk, dataset)
            classes, harmless = classes_of(labels, dataset, "fine", wanted, detector.origin.renames)
            is_benign = np.array([bool(name) and name == harmless for name in classes], bool)
            flows = Flows(flows.values[is_benign[which]], flows.columns)
        features = detector.encoder.transform(flows)
        return len(chunk), {
            "label": np.zeros(len(features), np.int16),
            "logits": detector.logits(features),
            "novelty": detector.novelty.score(features),
        }

    sample, others = Reservoir(_MAX_FLOWS, seed=0), 0
    with progress("Scoring", unit=" rows", unit_scale=True) as bar:
        for file, _ in source.flow_files():
            head = first_chunk(file)
            column = label_column(detector, head, label)
            if column and set(map(label_key, column.read(head, dataset)[0])) <= _PLACEHOLDERS:
                column = None
            for count, rows in ordered_map(partial(signals, column), read_chunks(file), cores()):
                sample.add(rows)
                others += count - len(rows["label"])
                bar.update(count)
    kept = sample.sample()
    if not len(kept["label"]):
        raise DataError("no flow is labelled benign; name that label with benign=LABEL")
    return kept["logits"], kept["novelty"], others
