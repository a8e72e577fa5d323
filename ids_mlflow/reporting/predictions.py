"""The table of an outcome's rows."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from ids_mlflow._utils.tables import named, write_columns
from ids_mlflow.evaluation.outcome import Outcome

_MAX_CSV_ROWS = 1_000_000  # about what a spreadsheet opens


def predictions_of(outcome: Outcome) -> dict[str, Any]:
    columns: dict[str, Any] = {
        **outcome.details,
        "truth": named(outcome.y, outcome.classes),
        "prediction": named(outcome.predicted, outcome.classes),
    }
    if outcome.counts is not None:
        columns["flows"] = outcome.counts
    if outcome.attack_score is not None:
        columns["attack_score"] = outcome.attack_score
    if outcome.probabilities is not None:
        shares = zip(outcome.classes, outcome.probabilities.T, strict=False)
        columns |= {f"probability/{name}": column for name, column in shares}
    return columns


def write_predictions(stem: Path, outcome: Outcome) -> None:
    columns = predictions_of(outcome)
    if len(outcome.y) > _MAX_CSV_ROWS:
        from pyarrow import parquet

        parquet.write_table(pa.table(columns), stem.with_suffix(".parquet"))
    else:
        with stem.with_suffix(".csv").open("wb") as stream:
            write_columns(stream, columns)
