"""Which run of an experiment, sweep or comparison is put forward."""

from collections.abc import Callable

from mlflow.entities import Run

from ids_mlflow._utils.console import say
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.promises import broken_promise
from ids_mlflow.errors import ModelError
from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.evaluation.standing import (
    Standing,
    is_telling,
    much_worse_by_flow,
    validation_standing,
)
from ids_mlflow.tracking.models import fetch_detector
from ids_mlflow.tracking.registry import VALIDATION_TAG


def best_run(runs: list[Run], metric: str, champion: Detector | None = None) -> Run:
    """The best honest model among the runs that share the validation rows of the newest one."""
    key = f"val_{metric}"
    runs = [
        run
        for run in runs
        # A sweep's parent repeats its winner's scores.
        if run.data.tags.get("ids.entry_point") == "train"
        and run.info.status == "FINISHED"
        and metric in _standing(run)
        and VALIDATION_TAG in run.data.tags
    ]
    models = _only(runs, lambda run: "model_uri" in run.data.tags, "having no model")
    if any(not is_marked(run, "synthetic") for run in models):
        models = _only(models, lambda run: not is_marked(run, "synthetic"), "synthetic flows")
    models = _only(models, lambda run: not is_marked(run, "leaky"), "being leaky")
    models = _only(
        models, lambda run: is_anomaly(run) or is_telling(_standing(run)), "too few validation rows"
    )
    if not models:
        raise ModelError(
            f"found no finished run with a model and {key}; runs do not count "
            "if they are leaky or validated on too few benign flows and attacks"
        )
    newest = max(models, key=lambda run: run.info.start_time)
    if is_anomaly(newest):
        say("Anomaly models have no validation attacks to be ranked by, so the newest is taken")
        return newest

    def is_alike(run: Run) -> bool:
        return run.data.tags[VALIDATION_TAG] == newest.data.tags[VALIDATION_TAG]

    def quality(run: Run) -> float:
        return merit(metric, _standing(run)[metric])

    models = _only(
        models, is_alike, f"other data, labels or split than the newest, {newest.info.run_name}"
    )
    if champion:
        keeping = [run for run in models if _can_stand_in(run, champion)]
        # If none can stand in for the champion, the best becomes challenger and is told why.
        models = _only(models, (keeping or models).__contains__, "a promise of the champion's")
    figures = [_standing(run) for run in models]
    ranked = sorted(models, key=quality, reverse=True)
    place = next(
        place
        for place, run in enumerate(ranked)
        if not any(much_worse_by_flow(_standing(run), other, metric) for other in figures)
    )
    if place:
        say(f"Runs passed over for a much worse score by flow: {place}")
    return ranked[place]


def is_anomaly(run: Run) -> bool:
    return run.data.params.get("task") == "anomaly"


def is_marked(run: Run, mark: str) -> bool:
    return run.data.tags.get(f"ids.{mark}") == "true"


def _only(runs: list[Run], condition: Callable[[Run], bool], otherwise: str) -> list[Run]:
    kept = list(filter(condition, runs))
    if len(kept) < len(runs):
        say(f"Runs passed over for {otherwise}: {len(runs) - len(kept)}")
    return kept


def _standing(run: Run) -> Standing:
    return validation_standing(run.data.metrics)


def _can_stand_in(run: Run, champion: Detector) -> bool:
    try:
        return not broken_promise(fetch_detector(run.data.tags["model_uri"]), champion)
    except ModelError:  # one lost model must not keep the others out
        return False
