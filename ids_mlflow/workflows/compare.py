"""The `compare` entry point."""

import re
from collections.abc import Sequence
from typing import Any

import mlflow
import pandas as pd
from mlflow.entities import Run as LoggedRun

from ids_mlflow._utils.console import show, show_table
from ids_mlflow._utils.plaintext import safe_names
from ids_mlflow.errors import ModelError
from ids_mlflow.evaluation.comparison import Comparison
from ids_mlflow.evaluation.metrics import HELD_OUT
from ids_mlflow.reporting.comparison_report import Report
from ids_mlflow.settings.study import Study, read_study
from ids_mlflow.tracking import store
from ids_mlflow.tracking.description import NOTE
from ids_mlflow.tracking.liveness import close_dead_runs, end_if_running
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.workflows.cells import CELL_TAG, Batch
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.input_files import log_inputs
from ids_mlflow.workflows.logs import log_setup
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.study_plan import Plan, plan_of
from ids_mlflow.workflows.summary import show_run

_KEY, _FAILED = "ids.comparison", "ids.failed_runs"


@entry_point
def compare(
    *,
    config: str | None = None,
    methods: Sequence[Any] | None = None,
    reference: str | None = None,
    seeds: Sequence[int] | None = None,
    folds: int | None = None,
    metric: str | None = None,
    workers: int = 1,
    executor: str = "local",
    storage: str | None = None,
    **given: Any,
) -> Result:
    """A child run per table, candidate, fold and seed. Repeat the call to finish what is left."""
    study = (read_study(config) if config else Study()).under(
        given, methods or (), reference=reference, seeds=seeds, folds=folds, metric=metric
    )
    if shared_out := workers > 1 or executor != "local":
        from ids_mlflow.search.study import storage_url
        from ids_mlflow.search.workers import check_executor

        storage = storage_url(storage, default="")
        check_executor(executor, storage, mlflow.get_tracking_uri())
    plan = plan_of(study)
    title = f"study {study.name}" if config else f"compare on {next(iter(plan.stages))}"
    with tracked("compare", title, resume=_unfinished(plan)) as parent:
        _log_plan(parent, study, plan)
        latest = _latest_runs(parent)
        for run in latest.values():
            if run.info.status == "RUNNING":  # on a machine that has since been lost
                end_if_running(run.info.run_id)
        batch = Batch(
            [cell for cell in plan.cells if _error_of(latest.get(cell.key))],
            parent.id,
            mlflow.get_tracking_uri(),
            {table: stages.source for table, stages in plan.stages.items()},
        )
        if shared_out and batch.cells:
            queue = parent.folder.with_name("queue.db")
            batch.share_out(workers, executor, storage or f"sqlite:///{queue}")
        else:
            batch.run()
        comparison = Comparison(_runs_table(parent, plan), study.metric, study.reference)
        classes = {table: stages.prepared.classes for table, stages in plan.stages.items()}
        report = Report(comparison, classes, plan.notes)
        report.write(parent.folder)
        metrics = _log_scores(parent, comparison)
        parent.tags({NOTE: report.summary()})
    for section in report.sections:
        show(f"\n{section.title}")
        show_table(section.rows)
        show(section.verdict)
    show(*report.notes)
    return show_run(parent, Result(parent.id, metrics, tables=report.tables))


def _unfinished(plan: Plan) -> str | None:
    """The run of the same command, if that was interrupted or some of its runs failed."""
    experiment = store.current_experiment()
    close_dead_runs()
    for run in store.search(experiment, f"tags.{_KEY} = '{plan.key}'")[:1]:
        if run.info.status != "FINISHED" or run.data.tags.get(_FAILED, "0") != "0":
            return run.info.run_id
    return None


def _log_plan(parent: Run, study: Study, plan: Plan) -> None:
    parent.tags({_KEY: plan.key})
    (parent.folder / "study.yaml").write_text(study.to_yaml(), encoding="utf-8")
    methods = dict.fromkeys(cell.settings.method for cell in plan.cells)
    seeds = ",".join(map(str, study.seeds)) + "," * (len(study.seeds) == 1)
    parent.params({"methods": [*methods], "seeds": seeds, "metric": study.metric})
    if len(plan.stages) == 1:
        ((table, stages),) = plan.stages.items()
        log_setup(parent, stages, {k: v for k, v in plan.shared[table].items() if k != "fold"})
    else:
        log_inputs(parent, *(stages.source for stages in plan.stages.values()))
        parent.params({"dataset": [*plan.stages]})


def _latest_runs(parent: Run) -> dict[str, LoggedRun]:
    """By cell, the child that finished, or else the last attempt."""
    children = reversed(store.children(parent.id))
    ordered = sorted(children, key=lambda run: run.info.status == "FINISHED")
    return {run.data.tags.get(CELL_TAG, ""): run for run in ordered}


def _error_of(run: LoggedRun | None) -> str:
    if run and run.info.status == "FINISHED":
        return ""
    return (run and run.data.tags.get("ids.error")) or "its worker was lost"


def _runs_table(parent: Run, plan: Plan) -> pd.DataFrame:
    latest, rows = _latest_runs(parent), []
    for cell in plan.cells:
        run = latest.get(cell.key)
        state = {"run": run.info.run_id if run else "", "error": _error_of(run)}
        metrics = sorted(run.data.metrics.items()) if run and not state["error"] else []
        rows.append(cell.place | state | dict(metrics))
    parent.tags({_FAILED: sum(row["error"] != "" for row in rows)})
    if all(row["error"] for row in rows):
        raise ModelError(f"every run failed; the first with {rows[0]['error']}")
    return pd.DataFrame(rows)


def _log_scores(parent: Run, comparison: Comparison) -> dict[str, float]:
    """As `<candidate>/<metric>`, after `<table>/` where there are several."""
    means, several = comparison.means(), len(comparison.tested) > 1
    tables, candidates = (_metric_names(level) for level in means.index.levels)

    def prefix(table: str, candidate: str) -> str:
        return f"{tables[table]}/" * several + candidates[candidate]

    metrics = {
        f"{prefix(*place)}/{name}": value
        for place, own in means.iterrows()
        for name, value in own.dropna().items()
    }
    holdout = comparison.holdout().dropna(subset="found")
    hidden = _metric_names(holdout["hidden"].unique())
    for row in holdout.itertuples():
        metrics[f"{prefix(row.table, row.candidate)}/{HELD_OUT}/{hidden[row.hidden]}"] = row.found
    parent.metrics(metrics)
    if not several:  # the best also fills the columns that the children have in the runs table
        parent.metrics(means.iloc[0].filter(regex="^(val|test)_").dropna().to_dict())
        if (comparison.runs["error"] == "").all():  # a parameter cannot be changed later
            parent.params({"method": comparison.scores["method"].iloc[0]})
    return metrics


def _metric_names(names: Sequence[str]) -> dict[str, str]:
    """A user's component keeps its `module:name`."""
    return {
        name: name if re.fullmatch(r"\w[\w.]{0,50}:[\w.-]{1,50}", name) else safe
        for name, safe in zip(names, safe_names(names), strict=True)
    }
