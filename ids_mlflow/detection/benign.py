"""What a detector makes of a site's benign flows, to set its thresholds by."""

from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.batches import Batch, Batches
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.labelling import Labelling
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.sampling import Reservoir, Rows
from ids_mlflow.readers.limits import MAX_LABELS

_MAX_FLOWS = 2_000_000


class BenignFlows(NamedTuple):
    logits: np.ndarray
    others: np.ndarray  # a row for each of the other signals
    dropped: Counter[str]
    unscored: Counter[str]
    unlabelled: list[str]  # the files that were taken for benign


def benign_signals(detector: Detector, source: Source, labelling: Labelling) -> BenignFlows:
    @cache
    def may_be_benign(label: str) -> bool:
        """Only all the labels together tell whether a 0 is."""
        return labelling.classes_of([label]) == labelling.classes[:1]

    def score(batch: Batch) -> tuple[np.ndarray, Rows]:
        taken = np.array([*map(may_be_benign, batch.labels)], bool)[batch.which]
        features = detector.encoder.transform(batch.flows.take(taken))
        return taken, {
            "label": np.zeros(len(features), np.int16),  # one stratum: the sample is uniform
            "logits": detector.logits(features),
            "others": np.column_stack(detector.other_signals(features)),
        }

    batches = Batches(detector, source, labelling, assume_benign=True)
    sample, counts = Reservoir(_MAX_FLOWS, seed=0), np.zeros(MAX_LABELS + 1, np.int64)
    for (labels, _, _), (taken, rows) in batches.map(score):
        sample.add(rows | {"number": labels[taken]})
        counts += np.bincount(labels, minlength=len(counts))
    labelling.check(batches.labels)
    is_benign = np.array(labelling.classes_of(batches.labels), object) == labelling.classes[0]
    if not is_benign.any():
        raise DataError("no flow is labelled benign; name that label with benign=LABEL")
    rows = sample.sample()
    kept = is_benign[rows["number"]]
    others = Counter({"not labelled benign": int(counts[np.flatnonzero(~is_benign)].sum())})
    return BenignFlows(
        rows["logits"][kept],
        rows["others"][kept].T,
        batches.skipped + others,
        batches.unscored,
        batches.unlabelled,
    )
