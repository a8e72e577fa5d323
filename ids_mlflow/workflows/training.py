"""Train on prepared stages and log the whole run: the core of `train`, `compare` and `sweep`."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ids_mlflow.console import progress, say
from ids_mlflow.detection import explain
from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.fitting import Judge, finish_baseline, finish_detector
from ids_mlflow.evaluation import image_figures
from ids_mlflow.networks.baselines import BASELINES
from ids_mlflow.plugins.evaluator import IdsEvaluator
from ids_mlflow.settings import STAGES
from ids_mlflow.tracking.models import detector_folder, log_detector
from ids_mlflow.tracking.runs import Run
from ids_mlflow.workflows import logs
from ids_mlflow.workflows.outcomes import kddtest21_scores, outcome_on
from ids_mlflow.workflows.result import Result
from ids_mlflow.workflows.stages import Stages

if TYPE_CHECKING:
    from ids_mlflow.networks.training import Epoch

_BASELINE_CELLS = 200_000_000
_EXPLAINED_CELLS = 4_000_000


def fit(
    run: Run,
    stages: Stages,
    on_epoch: "Callable[[Epoch], None]" = lambda _: None,
    effort: float = 1.0,
) -> tuple[Judge, Detector | None, Any]:
    """Something that judges rows; unless it is a baseline, also its detector and Keras network."""
    prepared, settings = stages.prepared, stages.settings
    if stages.imager is None:
        part = prepared.balanced.sample(_BASELINE_CELLS // len(prepared.encoder.features_))
        run.tags({"ids.baseline": True})
        run.metrics({"rows/fitted": len(part.y)})
        with stages.timed("training"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Stochastic Optimizer|Got `batch_size`")
            # scikit-learn's MLP takes Ctrl-C for a request to stop early and carry on.
            warnings.filterwarnings("error", "Training interrupted by user")
            model = BASELINES[settings.method](settings.seed).fit(
                prepared.features(part.rows), part.y
            )
        return finish_baseline(prepared, model, settings), None, None

    with stages.timed("loading_tensorflow"):
        from ids_mlflow.networks.backend import DEVICE
        from ids_mlflow.networks.training import train_network

    def log_epoch(epoch: "Epoch") -> None:
        run.metrics({f"epoch/{name}": value for name, value in epoch.metrics.items()}, epoch.number)
        on_epoch(epoch)

    with stages.timed("training"):
        trained = train_network(prepared, stages.imager, settings, log_epoch, effort)
    run.tags({"ids.hardware.device": DEVICE})
    run.metrics(
        {
            "best_epoch": trained.best_epoch,
            "steps_per_epoch": trained.steps_per_epoch,
            "weights": trained.network.count_params(),
        }
    )
    with stages.timed("model"):
        detector = finish_detector(prepared, stages.imager, trained.network, settings)
    return detector.judge, detector, trained.network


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

        def show(epoch: "Epoch") -> None:
            scores = (
                f"loss {epoch.metrics['loss']:.4f}, validation accuracy "
                f"{epoch.metrics['val_accuracy']:.4f}"
            )
            bar.set_postfix_str(scores, refresh=False)
            bar.update()
            if bar.disable and not quiet:
                say(f"Epoch {epoch.number}/{epochs}: {scores}")

        judge, detector, network = fit(run, stages, show)

    with timed("scoring"):
        val, test = (outcome_on(part, prepared, judge) for part in (prepared.val, prepared.test))
    result, model_id = Result(run.id, kddtest21_scores(prepared, test)), None
    if detector:
        from ids_mlflow.networks.export import save_keras

        with timed("model"), detector_folder() as folder:
            save_keras(network, folder)
            result.model_uri, model_id, result.metrics["model_kilobytes"] = log_detector(
                run, detector, folder
            )
    with timed("tracking"):
        if detector:
            _log_explanations(run, stages, detector)
        reported = IdsEvaluator.report(run, val, "val_", model_id=model_id)
        reported |= IdsEvaluator.report(run, test, "test_", rows=True, model_id=model_id)
    run.metrics(result.metrics | timed.seconds)
    result.metrics |= reported | timed.seconds
    if not quiet:
        logs.show_scores(result.metrics)
        _explain_gap(stages, result.metrics, test.unseen)
    return result


def _log_explanations(run: Run, stages: Stages, detector: Detector) -> None:
    prepared, folder = stages.prepared, run.subfolder("explanation")
    cells = len(detector.classes) * len(prepared.columns) * len(prepared.encoder.features_)
    examples = logs.some_of_each_class(
        prepared.train, int(np.clip(_EXPLAINED_CELLS // cells, 2, 100))
    )
    features = prepared.features(examples.rows)
    weights = explain.importance(detector, features, examples.y)
    image_figures.draw_importance(
        folder / "importance", weights, detector.classes, detector.encoder.names_
    )
    maps = explain.saliency(detector, features, examples.y, weights)
    image_figures.draw_saliency(folder / "saliency.png", maps, detector.classes)


def _explain_gap(stages: Stages, metrics: dict[str, float], unseen: np.ndarray | None) -> None:
    if metrics["val_accuracy"] - metrics["test_accuracy"] < 0.02:
        return
    if unseen is not None and unseen.mean() > 0.005:
        print(
            "Test is below validation because the test flows are other traffic: "
            f"{unseen.mean():.0%} of them are attack types that training never saw."
        )
    elif stages.settings.split != "random":
        print(
            "Test is below validation because the test flows come from another capture than the "
            "training flows."
        )
