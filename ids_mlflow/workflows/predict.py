"""The `predict` entry point."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from ids_mlflow._utils.console import show
from ids_mlflow._utils.output import is_standard_output, reader_of, table_writer
from ids_mlflow._utils.places import short_name
from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.detection.batches import say_skipped
from ids_mlflow.detection.streaming import Tally, score_files
from ids_mlflow.errors import SettingsError, listing
from ids_mlflow.readers.files import find_paths, flow_files, skipped_files
from ids_mlflow.readers.pipes import as_file
from ids_mlflow.schema.stated import Stated
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.runs import tracked
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.result import Result


@entry_point
def predict(
    *,
    model: str,
    data: str,
    schema: str | None = None,
    output: str = "predictions.csv",
    explain: bool = False,
) -> Result:
    """Write a row per flow to `output`. The run records the drift, not the flows."""
    stated = Stated.read(schema)
    target, timed = Path(output).expanduser(), Stopwatch()
    # MLflow prints too, so all that is not data has to step aside.
    with redirect_stdout(sys.stderr if is_standard_output(target) else sys.stdout):
        with as_file(data) as where:
            paths = find_paths(where)
            if output != "-" and target.exists() and any(map(target.samefile, paths)):
                raise SettingsError(
                    f"output: {target} is among the input files; give another name or folder"
                )
            with table_writer(target) as write:
                detector = fetch_detector(model)
                with timed("scoring"):
                    files = [file for path in paths for file in flow_files(path)]
                    tally = score_files(detector, files, write, explain, stated)
            show(*summary_of(tally, f" into {target}"))
            say_skipped(skipped_files(where))
        metrics = metrics_of(tally) | timed.seconds
        with tracked("predict", f"predict {short_name(data)}") as run:
            run.params(
                {
                    "model": model,
                    "data": data,
                    "schema": schema,
                    "output": output,
                    "explain": explain,
                }
            )
            run.metrics(metrics)
    result = Result(run.id, metrics)
    result.detector = detector
    if target.is_file() and not is_standard_output(target):
        result.read_predictions = reader_of(target)
    return result


def summary_of(tally: Tally, where: str = "") -> Iterator[str]:
    scored, unscored, shares = tally.rows["scored"], tally.unscored.total(), tally.shares
    of_all = f" of {scored + unscored:,}" if unscored else ""
    yield f"Scored {scored:,}{of_all} flows{where}"
    for reason, count in tally.unscored.most_common():
        yield f"Unscored: {count:,}, first {tally.examples[reason]}"
    if scored:
        yield f"Flagged: {shares['flagged_share']:.2%}"
        for title, share, columns in (
            ("With an unknown category", "unknown_category_share", tally.unknown),
            ("With a value out of the training range", "out_of_range_share", tally.outside),
            ("With a missing value", "missing_value_share", tally.missing),
        ):
            yield f"{title}: {shares[share]:.2%}" + (f" ({_counts(columns)})" if columns else "")
    if tally.skipped:
        yield f"Skipped: {listing(f'{count:,} ({why})' for why, count in tally.skipped.items())}"


def _counts(columns: Counter[str]) -> str:
    return listing((f"{count:,} in {name}" for name, count in columns.most_common()), 3)


def metrics_of(tally: Tally) -> dict[str, float]:
    metrics: dict[str, float] = {
        "rows/scored": tally.rows["scored"],
        "rows/unscored": tally.unscored.total(),
    }
    for group, counts in (("unscored", tally.unscored), ("missing", tally.missing)):
        names = safe_names(counts)
        metrics |= {f"{group}/{n}": count for n, count in zip(names, counts.values(), strict=True)}
    return metrics | (tally.shares if tally.rows["scored"] else {})
