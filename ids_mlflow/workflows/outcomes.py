"""From verdicts, on a part of the table or on files, to an outcome that can be scored."""

import numpy as np
import pandas as pd
import pyarrow as pa

from ids_mlflow._utils.tables import named
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.fit import predict_rows
from ids_mlflow.detection.labelled import Labelled
from ids_mlflow.evaluation.metrics import per_class, scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.prepared import Part, Prepared
from ids_mlflow.reporting.predictions import predictions_of
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.workflows.result import Result

_EASIEST = 21  # KDDTest-21 lacks the rows that all 21 of its authors' classifiers got right


def outcome_on(part: Part, prepared: Prepared, detector: Detector) -> Outcome:
    table, verdicts = prepared.table, predict_rows(detector, prepared, part.rows)
    table.release()
    real = part.rows < len(table)
    rows = np.where(real, part.rows, 0)
    labels = table.label[rows]
    details: dict[str, object] = {
        "file": named(
            np.where(real, table.file[rows], len(table.files)), [*table.files, "(synthetic)"]
        ),
        "row": table.row[rows] * real,
        "label": named(np.where(real, labels, len(table.labels)), [*table.labels, ""]),
    }
    if verdicts.novelty_only.any():
        details["novelty_only"] = verdicts.novelty_only
    return Outcome(
        prepared.classes,
        part.y,
        verdicts.predicted,
        verdicts.attack_score,
        verdicts.probabilities,
        prepared.layout.cost_matrix(prepared.classes),
        part.counts if part.counts.max() > 1 else None,
        ~np.isin(table.labels, prepared.seen_labels)[labels] & (part.y > 0) & real,
        details,
    )


def kddtest21_scores(prepared: Prepared, test: Outcome) -> dict[str, float]:
    """The scores on NSL-KDD's harder test rows, if the test part is such a file."""
    table = prepared.table
    keys = [column.key for column in table.columns]
    if "difficulty" not in keys or "test" not in table.roles:
        return {}
    hard = table.values[prepared.test.rows, keys.index("difficulty")] < _EASIEST
    found = scores(test.take(hard)) if hard.any() else {}
    return {f"test21_{name}": value for name, value in found.items()}


def with_test(result: Result, detector: Detector, test: Outcome) -> Result:
    """For a caller in Python."""
    result.detector = detector
    result.read_predictions = lambda: pa.table(predictions_of(test)).to_pandas()
    result.tables["per_class"] = pd.DataFrame.from_dict(per_class(test), "index")
    result.tables["confusion"] = pd.DataFrame(test.confusion(), test.classes, test.classes)
    return result


def outcome_of_files(found: Labelled, detector: Detector) -> Outcome:
    verdicts, (label, file, row) = found.verdicts, found.places
    details: dict[str, object] = {
        "file": named(file, found.files),
        "row": row,
        "label": named(label, found.labels),
    }
    return Outcome(
        found.classes,
        found.y,
        verdicts.predicted,
        verdicts.attack_score,
        verdicts.probabilities,
        layout_named(detector.origin.schema.layout).cost_matrix(found.classes),
        unseen=found.unseen,
        details=details,
    )
