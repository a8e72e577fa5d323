"""Train on prepared stages and log the whole run: the core of `train`, `compare` and `sweep`."""

from collections.abc import Callable

from ids_mlflow._utils.console import progress, say
from ids_mlflow.classifiers.base import Epoch
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.fit import fit_detector
from ids_mlflow.evaluation.metrics import HELD_OUT
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.plugins.evaluator import IdsEvaluator
from ids_mlflow.preprocessing.clean import clean, held_out_rows
from ids_mlflow.settings import STAGES
from ids_mlflow.tracking.description import NOTE, describe
from ids_mlflow.tracking.models import detector_folder, log_detector, metadata_of
from ids_mlflow.tracking.runs import Run
from ids_mlflow.workflows import logs
from ids_mlflow.workflows.outcomes import kddtest21_scores, outcome_on, with_test
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages, stated_in
from ids_mlflow.workflows.summary import explain_gap, show_scores


def fit_and_log(
    run: Run,
    stages: Stages,
    on_epoch: Callable[[Epoch], None],
    effort: float = 1.0,
    saved: bool = True,
) -> Detector:
    """What a run and a trial have in common."""

    def log_epoch(epoch: Epoch) -> None:
        run.metrics({f"epoch/{name}": value for name, value in epoch.metrics.items()}, epoch.number)
        on_epoch(epoch)

    detector = fit_detector(
        stages.prepared,
        stages.settings,
        stages.imager,
        effort=effort,
        saved=saved,
        on_epoch=log_epoch,
        timed=stages.timed,
    )
    run.tags(detector.classifier.tags)
    run.metrics(detector.classifier.metrics)
    return detector


def train_and_log(run: Run, stages: Stages, quiet: bool = False) -> Result:
    prepared, timed, epochs = stages.prepared, stages.timed, stages.settings.epochs
    with timed("tracking"):
        logs.log_setup(run, stages, stages.settings.of(*STAGES))
        logs.log_data_report(run, stages)
        if stages.imager:
            logs.log_images(run, stages, stages.imager)

    if not quiet:
        images = f" on {'x'.join(map(str, stages.imager.shape_))} images" if stages.imager else ""
        say(f"Training {stages.settings.method}{images}")
    with progress("Training", total=epochs, unit="epoch") as bar:

        def show(epoch: Epoch) -> None:
            scores = (
                f"loss {epoch.metrics['loss']:.4f}, validation accuracy "
                f"{epoch.metrics['val_accuracy']:.4f}"
            )
            bar.set_postfix_str(scores, refresh=False)
            bar.update()
            if bar.disable and not quiet:
                say(f"Epoch {epoch.number}/{epochs}: {scores}")

        detector = fit_and_log(run, stages, show)

    with timed("scoring"):
        val, test = (outcome_on(part, prepared, detector) for part in (prepared.val, prepared.test))
    result = Result(run.id, kddtest21_scores(prepared, test) | _held_out_score(stages, test))
    with timed("model"), detector_folder() as folder:
        result.model_uri, model_id, result.metrics["model_kilobytes"] = log_detector(
            run, detector, folder
        )
    with timed("tracking"):
        logs.log_training_rows(run, stages, val)
        logs.log_explanations(run, stages, detector)
        reported = IdsEvaluator.report(run, val, "val_", model_id=model_id)
        reported |= IdsEvaluator.report(
            run, test, "test_", True, model_id, logs.own_columns(stages, test)
        )
    run.metrics(result.metrics | timed.seconds)
    run.tags({NOTE: describe(run.data, run.id, metadata_of(detector))})
    result.metrics |= reported | timed.seconds
    if not quiet:
        show_scores(result.metrics)
        explain_gap(stages, result.metrics, test.unseen)
    return with_test(result, detector, test)


def _held_out_score(stages: Stages, test: Outcome) -> dict[str, float]:
    settings, table, rows = stages.settings, stages.prepared.table, stages.prepared.test.rows
    if not settings.holdout:
        return {}
    held = held_out_rows(table, clean(table, settings, stated_in(settings)), settings.holdout)
    real = rows < len(table)
    flagged = test.predicted[real][held[rows[real]]] > 0
    return {HELD_OUT: float(flagged.mean())} if len(flagged) else {}
