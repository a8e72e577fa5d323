"""The `compare` entry point."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import pandas as pd

from ids_mlflow._utils import cache
from ids_mlflow._utils.console import say, show, show_table
from ids_mlflow.components import distinct
from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.fit import check_trainable
from ids_mlflow.errors import SettingsError
from ids_mlflow.evaluation.comparison import Comparison
from ids_mlflow.settings import PARAMETERS, STAGES, Settings, applicable, resolve
from ids_mlflow.settings.component_parameters import check_known
from ids_mlflow.tracking import store
from ids_mlflow.tracking.liveness import close_dead_runs
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.logs import log_setup
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages, check_metric, data_name, settle
from ids_mlflow.workflows.summary import show_run
from ids_mlflow.workflows.training_run import train_and_log

_KEY = "ids.comparison"


@entry_point
def compare(
    *,
    methods: Sequence[Any] | None = None,
    seeds: Sequence[int] | None = None,
    folds: int | None = None,
    metric: str = "macro_f1",
    **given: Any,
) -> Result:
    """A child run per method, fold and seed. Repeat the call to finish an interrupted one."""
    if clash := given.keys() & ({"method", "seed"} | ({"fold"} if folds else set())):
        raise SettingsError(f"compare varies {clash.pop()} itself; give methods, seeds or folds")
    methods = distinct(methods or PARAMETERS["method"].choices)
    check_known(given, "method", methods)
    check_known(given, "network", [resolve(applicable(given | {"method": methods[0]})).network])
    seeds = list(dict.fromkeys(seeds or range(1 if folds else 3)))
    if folds:
        if given.setdefault("split", "random") != "random":
            raise SettingsError("folds are drawn at random; leave out split or folds")
        given["folds"] = folds
    first, source = settle(applicable(given | {"method": methods[0]}))
    shared = given | first.rows()
    plan = [
        resolve(applicable(shared | {"method": method, "fold": fold, "seed": seed}))
        for fold, seed, method in product(range(folds) if folds else [first.fold], seeds, methods)
    ]
    stages = Stages.of(first, source).announce()
    check_trainable(stages.prepared, first)
    check_metric(stages, metric)

    code = [plugin.code.digest for settings in plan for plugin in settings.plugins().values()]
    key = cache.digest(stages.prepared.folder.name, [each.of(*STAGES) for each in plan], *code)
    experiment = store.current_experiment()
    close_dead_runs()
    unfinished = store.search(
        experiment, f"tags.{_KEY} = '{key}' and attributes.status != 'FINISHED'"
    )
    resume = unfinished[0].info.run_id if unfinished else None
    with tracked("compare", f"compare on {data_name(first)}", resume=resume) as parent:
        parent.tags({_KEY: key})
        log_setup(parent, stages, {k: v for k, v in shared.items() if k != "fold"})
        parent.params({"methods": methods, "seeds": seeds, "metric": metric})
        comparison = Comparison(_run_all(parent, plan, source, bool(folds)), metric)
        comparison.write(parent.folder)
        metrics = {
            f"{method}/{name}": value
            for method, means in comparison.mean.iterrows()
            for name, value in means.dropna().items()
        }
        # The best method also fills the columns that the children have in the runs table.
        best = comparison.mean.loc[comparison.best].filter(regex="^(val|test)_").dropna()
        parent.metrics(metrics | best.to_dict())
        parent.params({"method": comparison.best})
        parent.tags({"mlflow.note.content": comparison.verdict()})
    show_table(comparison.table())
    show(comparison.verdict())
    return show_run(parent, Result(parent.id, metrics))


def _run_all(parent: Run, plan: list[Settings], source: Source, by_fold: bool) -> pd.DataFrame:
    done = {
        tuple(run.data.params[name] for name in ("method", "fold", "seed")): run.data.metrics
        for run in store.children(parent.id)
        if run.info.status == "FINISHED"
    }
    rows = []
    for number, settings in enumerate(plan, 1):
        place = {"method": settings.method, "fold": settings.fold, "seed": settings.seed}
        metrics = done.get(tuple(map(str, place.values())))
        label = f"fold {settings.fold}, " * by_fold + f"seed {settings.seed}"
        if metrics is None:
            stages = Stages.of(settings, source).with_imager()
            with tracked("train", f"{stages.name}, {label}", parent.id) as run:
                metrics = train_and_log(run, stages, quiet=True).metrics
        say(
            f"{number}/{len(plan)} {settings.method}, {label}: "
            f"validation accuracy {metrics['val_accuracy']:.4f}"
        )
        rows.append({**metrics, **place})
    return pd.DataFrame(rows)
