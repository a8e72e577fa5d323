"""The `predict` entry point."""

import os
from pathlib import Path

from ids_mlflow.datasets.files import find_paths, flow_files
from ids_mlflow.detection.streaming import score_files
from ids_mlflow.entry_points import entry_point
from ids_mlflow.errors import SettingsError, listing
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stopwatch


@entry_point
def predict(
    *, model: str, data: str, output: str = "predictions.csv", explain: bool = False
) -> Result:
    """Write a row per flow to `output`. The run records the drift, not the flows."""
    paths, target = find_paths(data), Path(output).expanduser()
    if target.is_dir() or not target.parent.is_dir():
        raise SettingsError(f"output: cannot write {target}; give a file in a folder that exists")
    if target.exists() and any(target.samefile(path) for path in paths):
        raise SettingsError(
            f"output: {target} is among the input files; give another name or folder"
        )
    detector, timed = fetch_detector(model), Stopwatch()
    # Under another name until it is whole, so that a failure leaves the last output as it was.
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with timed("scoring"), partial.open("wb") as stream:
            drift = score_files(
                detector, [file for path in paths for file in flow_files(path)], stream, explain
            )
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)

    shares = drift.shares
    print(f"Scored {drift.rows['all']:,} flows into {target}")
    print(f"Flagged: {shares['flagged_share']:.2%}")
    for title, share, columns in (
        ("With an unknown category", shares["unknown_category_share"], drift.unknown),
        ("With a value out of the training range", shares["out_of_range_share"], drift.outside),
    ):
        where = f" ({listing((name for name, _ in columns.most_common()), 3)})" if columns else ""
        print(f"{title}: {share:.2%}{where}")
    for title, counts in (
        ("Words read as missing numbers", drift.stray_words),
        ("Skipped", drift.skipped),
    ):
        if counts:
            print(f"{title}: {listing(f'{count:,} ({what})' for what, count in counts.items())}")
    metrics = shares | timed.seconds | {"rows/scored": drift.rows["all"]}
    with tracked("predict", f"predict {Path(data).name}") as run:
        run.params({"model": model, "data": data, "output": output, "explain": explain})
        run.metrics(metrics)
    return Result(run.id, metrics)
