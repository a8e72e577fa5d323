"""What the terminal shows at the end of a run."""

import numpy as np

from ids_mlflow._utils.console import show, show_table
from ids_mlflow.evaluation.metrics import by_flow_key, differs_by_flow
from ids_mlflow.tracking.runs import Run
from ids_mlflow.tracking.ui import directions
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages

_SHOWN = (
    "accuracy macro_f1 binary_accuracy recall recall_seen recall_unseen fpr roc_auc cost".split()
)
_PARTS = {"val": "validation", "test": "test", "test21": "KDDTest-21"}


def show_scores(metrics: dict[str, float]) -> None:
    """A column per part, and another by flow where the copies of its rows change the picture."""
    columns = {}
    for part, title in _PARTS.items():
        keys = [f"{part}_{name}" for name in _SHOWN]
        if f"{part}_recall" not in metrics:  # without attacks, the others repeat it or mislead
            keys = [key if key.endswith("_fpr") else "" for key in keys]
        if metrics.keys() & keys:
            columns[title] = keys
        if any(differs_by_flow(metrics, key) for key in keys if key in metrics):
            columns[f"{title} by flow"] = [*map(by_flow_key, keys)]
    rows = [
        [name, *(f"{metrics[key]:.4f}" if key in metrics else "" for key in keys)]
        for name, *keys in zip(_SHOWN, *columns.values(), strict=True)
    ]
    show_table([["", *columns], *(row for row in rows if any(row[1:]))])


def show_run(run: Run, result: Result) -> Result:
    show(f"Run:   {run.id}")
    if result.model_uri:
        show(f"Model: {result.model_uri}")
    show(directions(run.experiment))
    return result


def explain_gap(stages: Stages, metrics: dict[str, float], unseen: np.ndarray | None) -> None:
    if metrics["val_accuracy"] - metrics["test_accuracy"] < 0.02 or "val_recall" not in metrics:
        return
    if unseen is not None and unseen.mean() > 0.005:
        show(
            "Test is below validation because the test flows are other traffic: "
            f"{unseen.mean():.0%} of them are attack types that training never saw."
        )
    elif stages.settings.split != "random":
        show(
            "Test is below validation because the test flows come from another capture than the "
            "training flows."
        )
