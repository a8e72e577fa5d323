"""The `register` entry point, and the contest with the champion."""

from mlflow.entities import Run

from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.labelled import judge_labelled
from ids_mlflow.entry_points import entry_point
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.evaluation.metrics import merit, scores
from ids_mlflow.imaging import METHODS
from ids_mlflow.settings import Settings
from ids_mlflow.tracking import registry, store
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.registry import CHALLENGER, CHAMPION, VALIDATION_TAG, Registered
from ids_mlflow.workflows.outcomes import outcome_of_files


@entry_point
def register(
    *,
    name: str,
    run: str | None = None,
    experiment: str | None = None,
    metric: str = "macro_f1",
    data: str | None = None,
    force: bool = False,
    undo: bool = False,
) -> Registered:
    """Register the best model. It becomes `champion` if it beats the last one on the same rows."""
    registry.check_name(name)
    if undo:
        return _shown(registry.undo_move(name))
    if run and store.get_run(run).data.tags.get("ids.entry_point") in ("train", "calibrate"):
        return promote(name, run, metric, data, force)
    if run:
        runs = store.children(store.get_run(run).data.tags.get("ids.resumes", run))
    else:
        runs = store.search(_experiment_id(experiment), "attributes.status = 'FINISHED'")
    return promote(name, registry.best_run(runs, metric).info.run_id, metric, data, force)


def check_registrable(name: str, settings: Settings) -> None:
    """Raise before training what `promote` would raise after it."""
    registry.check_name(name)
    if settings.leaky or settings.method not in METHODS:
        raise SettingsError(
            "leaky runs and tabular baselines are not registered; leave out register"
        )


def promote(
    name: str, run_id: str, metric: str = "macro_f1", data: str | None = None, force: bool = False
) -> Registered:
    run, champion = store.get_run(run_id), registry.holder(name, CHAMPION)
    if "model_uri" not in run.data.tags or run.info.status != "FINISHED":
        raise ModelError(
            f"run {run_id} has no model to register: it is unfinished, or a tabular baseline"
        )
    if champion is None:
        wins, reason = True, "there was no champion"
    elif champion.run_id == run_id:
        wins, reason = True, "it was champion already"
    elif force:
        wins, reason = True, f"forced; undo=true gives the alias back to version {champion.version}"
    else:
        old = store.get_run(champion.run_id) if champion.run_id else None
        wins, reason = _contest(run, old, f"models:/{name}/{champion.version}", metric, data)
    return _shown(
        registry.give_alias(
            registry.add_version(name, run), CHAMPION if wins else CHALLENGER, reason
        )
    )


def _contest(
    new: Run, old: Run | None, old_uri: str, metric: str, data: str | None
) -> tuple[bool, str]:
    key = f"val_{metric}"
    if data:
        detectors = [fetch_detector(uri) for uri in (new.data.tags["model_uri"], old_uri)]
        if len({detector.origin.task for detector in detectors}) > 1 and metric in (
            "accuracy",
            "macro_f1",
            "kappa",
        ):
            raise SettingsError(
                f"the two models have different tasks, so {metric} does not compare; try metric=f1"
            )
        source = locate(data=data)
        found = [
            scores(outcome_of_files(judge_labelled(detector, source), detector))
            for detector in detectors
        ]
        if any(metric not in figures for figures in found):
            raise ModelError(f"{metric} is undefined on {data}; give another metric or file")
        (ours, theirs), rows = (figures[metric] for figures in found), data
    elif (
        old
        and key in new.data.metrics.keys() & old.data.metrics.keys()
        and _validation(new) == _validation(old)
    ):
        ours, theirs, rows = (
            new.data.metrics[key],
            old.data.metrics[key],
            "their shared validation rows",
        )
    else:
        return False, (
            "it shares no validation rows with the champion; compare them with "
            f"`register run={new.info.run_id}` and data=FILE, or add force=true"
        )
    wins = merit(metric, ours) > merit(metric, theirs)
    return (
        wins,
        f"on {rows} its {metric} is {ours:.4f}, "
        f"{'' if wins else 'no '}better than the champion's {theirs:.4f}",
    )


def _validation(run: Run) -> str:
    return run.data.tags.get(VALIDATION_TAG, run.info.run_id)


def _experiment_id(name: str | None) -> str:
    if name is None:
        return store.current_experiment()
    if experiment := store.client().get_experiment_by_name(name):
        return experiment.experiment_id
    raise ModelError(f"there is no experiment {name!r}; check the name and MLFLOW_TRACKING_URI")


def _shown(registered: Registered) -> Registered:
    name, alias = registered.name, registered.alias
    print(f"Version {registered.version} is models:/{name}@{alias}: {registered.reason}")
    return registered
