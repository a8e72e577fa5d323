"""The `sweep` entry point."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import mlflow
import optuna
import pandas as pd
from optuna.trial import TrialState

from ids_mlflow._utils.console import say, show, show_table
from ids_mlflow._utils.places import absolute
from ids_mlflow._utils.plaintext import for_markdown
from ids_mlflow.detection.fit import check_trainable
from ids_mlflow.errors import ModelError, SettingsError, listing
from ids_mlflow.search import report
from ids_mlflow.search.config import COST, Config, read_config
from ids_mlflow.search.figures import draw_study
from ids_mlflow.search.final import Final
from ids_mlflow.search.job import Job
from ids_mlflow.search.joining import create_or_join
from ids_mlflow.search.space import (
    check_extremes,
    check_same_rows,
    fitted_to_components,
    without_prime_pads,
)
from ids_mlflow.search.study import fill, finished, storage_url, title_of
from ids_mlflow.search.workers import check_executor, run_workers
from ids_mlflow.settings import PATHS, STAGES, applicable, stage_of
from ids_mlflow.tracking.description import NOTE
from ids_mlflow.tracking.lineage import write_settings
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.tracking.store import get_run
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.logs import log_data_report, log_setup
from ids_mlflow.workflows.register import check_registrable, promote
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages, check_metric, data_name, settle, stated_in
from ids_mlflow.workflows.summary import show_run, show_scores
from ids_mlflow.workflows.training_run import train_and_log
from ids_mlflow.workflows.trials import work


@entry_point
def sweep(
    *,
    config: str = "gabor",
    trials: int | None = None,
    minutes: float | None = None,
    workers: int = 1,
    executor: str = "local",
    storage: str | None = None,
    study: str | None = None,
    register: str | None = None,
    **given: Any,
) -> Result:
    """Search, retrain the best few, and log the winner. Repeat the call to resume or to join in."""
    url = storage_url(storage)
    plan, base, stages = _plan(read_config(config), given)
    if register:
        check_registrable(register, stages.settings, stages.kept_labels)
    check_executor(executor, url, mlflow.get_tracking_uri())
    job = Job(
        plan,
        base,
        stages.source.digest,
        study or f"{plan.name} on {data_name(stages.settings)}",
        url,
        mlflow.get_tracking_uri(),
        trials or (plan.trials if minutes is None else 10**9),
        float("inf") if minutes is None else time.time() + 60 * minutes,
    )
    fixed = {k: v for k, v in stages.settings.of(*STAGES).items() if k not in plan.space}
    # Where the files lie may differ between machines.
    portable = {k: v for k, v in fixed.items() if k not in PATHS}
    search, parent_id = create_or_join(job, portable, stated_in(stages.settings))
    with tracked("sweep", f"sweep {job.study}", resume=parent_id) as parent:
        if parent_id:
            say(f"Resuming {job.study!r} after {len(finished(search))} finished trials")
            job.retry_rounds()
        else:
            search.set_user_attr("parent_run", parent.id)
            log_setup(parent, stages, fixed)
            log_data_report(parent, stages)
            parent.params({"config": config, "study": job.study})
            parent.params({"objective": plan.objective, "effort": plan.effort})
        # The cause of earlier failures may have been mended since.
        search.set_user_attr(
            "first_trial", max((trial.number + 1 for trial in finished(search)), default=0)
        )
        if executor == "ray" or workers > 1:
            run_workers(partial(work, job), workers, executor)
        # With workers, this is only what lost ones have left.
        result, winner_run = _conclude(job, parent, stages, work(job))
    show_run(parent, result)
    if register:
        promote(register, winner_run, job.metric)
    return result


def _plan(plan: Config, given: dict[str, Any]) -> tuple[Config, dict[str, Any], Stages]:
    """A setting given to the command is fixed, though the file may search it."""
    space = {name: values for name, values in plan.space.items() if name not in given}
    settings, source = settle(applicable(plan.fixed | given))
    check_same_rows(space, settings)
    space = fitted_to_components(space, plan.fixed | given, settings)
    if "method" not in space:
        by_network = {name for name in space if "network" in space and stage_of(name) == "training"}
        if irrelevant := space.keys() - settings.relevant().keys() - by_network:
            raise SettingsError(
                f"{plan.name} searches {listing(sorted(irrelevant))}, "
                f"which method={settings.method} lacks"
            )
        if not space:
            raise SettingsError(f"every setting that {plan.name} searches is fixed by the command")
    base = plan.fixed | given | settings.rows()
    # A worker may start in another folder.
    base |= {name: absolute(base[name]) for name in PATHS if base[name]}
    check_extremes(space, base)
    stages = Stages.of(settings, source).announce()
    check_trainable(stages.prepared, settings)
    for metric in set(plan.objective) - {COST}:
        check_metric(stages, metric)
    return (
        replace(plan, space=without_prime_pads(space, len(stages.prepared.encoder.features_))),
        base,
        stages,
    )


def _conclude(job: Job, parent: Run, stages: Stages, final: Final) -> tuple[Result, str]:
    """Train the winner as `train` would, which alone sees the test rows, and write the report."""
    search, winner = job.open_search(), final.winner.trial
    values = report.describe(winner.user_attrs["values"])
    settings = job.settings(winner.user_attrs["values"])
    write_settings(parent.folder / "best_settings.yaml", settings.of(*STAGES))
    report.write_report(parent.folder, job, search, final)
    draw_study(parent.folder, job, search)

    def crown(trial: optuna.Trial, _slot: int) -> list[float]:
        say(f"Training {title_of(winner)} to be logged: {values}")
        with tracked(
            "train", f"winner: {settings.method} on {data_name(settings)}", parent.id
        ) as run:
            trial.set_user_attr("run_id", run.id)
            train_and_log(run, Stages.of(settings, stages.source).with_imager(), quiet=True)
        return winner.values

    crowning = job.open_round("winner", winner.number)
    fill(crowning, 1, crown)
    if not (crowned := crowning.get_trials(states=[TrialState.COMPLETE])):
        raise ModelError("training the winner failed; see its run, then repeat the command")
    run = get_run(crowned[0].user_attrs["run_id"])
    metrics = {
        k: v
        for k, v in run.data.metrics.items()
        if k.startswith(("val_", "test")) and "/" not in k.replace("by_flow/", "")
    }
    metrics |= {"trials": len(finished(search)), f"final/winner_{job.metric}": final.winner.score}
    if final.defaults:
        metrics[f"final/defaults_{job.metric}"] = final.defaults.score
    parent.metrics(metrics)
    uri = run.data.tags.get("model_uri")
    parent.tags({"ids.winner_run": run.info.run_id, **({"model_uri": uri} if uri else {})})
    parent.tags({"ids.winner": title_of(winner), "ids.winner_settings": values})
    parent.tags({NOTE: for_markdown(f"{final.verdict()} Settings: {values}")})
    show_table(report.summary(job, search, final))
    show(final.verdict())
    show_scores(metrics)
    tables = {"trials": pd.read_csv(parent.folder / "trials.csv")}
    return Result(parent.id, metrics, uri, tables), run.info.run_id
