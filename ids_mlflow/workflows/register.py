"""The `register` entry point."""

from collections.abc import Sequence
from contextlib import suppress

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from ids_mlflow._utils.console import show
from ids_mlflow.datasets.source import locate
from ids_mlflow.detection.detector import Detector
from ids_mlflow.errors import ModelError, SettingsError
from ids_mlflow.schema.stated import Stated
from ids_mlflow.settings import Settings
from ids_mlflow.tracking import registry, store
from ids_mlflow.tracking.registry import CHALLENGER, CHAMPION, Registered
from ids_mlflow.workflows.contest import ComparisonFiles, NoContest, contest, entrant_of
from ids_mlflow.workflows.entry_point import entry_point
from ids_mlflow.workflows.selection import best_run, is_marked


@entry_point
def register(
    *,
    name: str,
    run: str | None = None,
    experiment: str | None = None,
    metric: str = "macro_f1",
    data: str | None = None,
    schema: str | None = None,
    label_rules: str | None = None,
    label: str | None = None,
    benign: Sequence[str] = (),
    label_map: str | None = None,
    force: bool = False,
    undo: bool = False,
) -> Registered:
    """Register the best model. It becomes `champion` if it beats the last one on the same rows."""
    registry.check_name(name)
    if undo:
        return _shown(registry.undo_move(name))
    if any((schema, label_rules, label, benign, label_map)) and not data:
        raise SettingsError("schema and the label settings describe a file; give it with data=FILE")
    stated = Stated.read(schema, label, benign, label_map, label_rules)
    files = ComparisonFiles(locate(data=data, labels=stated.rules.paths), stated) if data else None
    tags = _undeleted(run).data.tags if run else {}
    if not (run and tags.get("ids.entry_point") in ("train", "calibrate")):
        runs = (
            store.children(tags.get("ids.resumes", run))
            if run
            else store.search(_experiment_id(experiment), "attributes.status = 'FINISHED'")
        )
        run = best_run(runs, metric, None if force else _champion(name)).info.run_id
    return promote(name, run, metric, files, force)


def check_registrable(name: str, settings: Settings, kept_labels: Sequence[str]) -> None:
    """Raise before training what `promote` would raise after it."""
    registry.check_name(name)
    if settings.leaky or kept_labels:
        raise SettingsError("leaky runs are not registered; leave out register")


def promote(
    name: str,
    run_id: str,
    metric: str = "macro_f1",
    files: ComparisonFiles | None = None,
    force: bool = False,
) -> Registered:
    run = _undeleted(run_id)
    if "model_uri" not in run.data.tags or run.info.status != "FINISHED":
        raise ModelError(
            f"run {run_id} has no model to register: give a finished train or calibrate run"
        )
    if is_marked(run, "leaky"):
        raise ModelError(
            "a leaky run is not registered; "
            "train without keep_duplicates, balance_first and keep= on a label column"
        )
    while True:
        champion = registry.holder(name, CHAMPION)
        if champion and champion.run_id == run_id:
            reason = "it was champion already"
            return _shown(Registered(name, int(champion.version), CHAMPION, reason))
        move, reason = _decide(run, champion, metric, files, force)
        # A contest can take long, so it is held unlocked, and again if the champion has changed.
        with registry.editing(name):
            if _number(registry.holder(name, CHAMPION)) == _number(champion):
                version = registry.add_version(name, run)
                alias = CHALLENGER if move == "lost" else CHAMPION
                return _shown(registry.give_alias(version, alias, move, reason))


def _decide(
    run: Run, champion: ModelVersion | None, metric: str, files: ComparisonFiles | None, force: bool
) -> tuple[str, str]:
    if champion is None:
        return "won", "there was no champion"
    if force:
        return "forced", f"force=true; undo=true gives the alias back to version {champion.version}"
    wins, reason = contest(run, champion, metric, files)
    return "won" if wins else "lost", reason


def _number(version: ModelVersion | None) -> str | None:
    return version.version if version else None


def _champion(name: str) -> Detector | None:
    with suppress(NoContest):
        if champion := registry.holder(name, CHAMPION):
            return entrant_of(champion).detector
    return None


def _undeleted(run_id: str) -> Run:
    run = store.get_run(run_id)
    if run.info.lifecycle_stage == "deleted":
        raise ModelError(f"run {run_id} was deleted; restore it first, or give another")
    return run


def _experiment_id(name: str | None) -> str:
    if name is None:
        return store.current_experiment()
    if experiment := store.client().get_experiment_by_name(name):
        return experiment.experiment_id
    raise ModelError(f"there is no experiment {name!r}; check the name and MLFLOW_TRACKING_URI")


def _shown(registered: Registered) -> Registered:
    name, alias = registered.name, registered.alias
    show(f"Version {registered.version} is models:/{name}@{alias}: {registered.reason}")
    return registered
