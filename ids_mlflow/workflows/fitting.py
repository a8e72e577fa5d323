"""Fit a network or a baseline, and log its progress: what a run and a trial have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ids_mlflow.detection.detector import Detector
from ids_mlflow.detection.fitting import Judge, finish_baseline, finish_detector
from ids_mlflow.networks.baseline_training import train_baseline
from ids_mlflow.tracking.runs import Run
from ids_mlflow.workflows.stages import Stages

if TYPE_CHECKING:
    from ids_mlflow.networks.training import Epoch


class Fitted(NamedTuple):
    judge: Judge
    # A baseline has neither.
    detector: Detector | None = None
    network: Any = None


def fit(
    run: Run, stages: Stages, on_epoch: "Callable[[Epoch], None]", effort: float = 1.0
) -> Fitted:
    prepared, settings = stages.prepared, stages.settings
    if stages.imager is None:
        return _fit_baseline(run, stages)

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
            "prior_correction": trained.prior_correction,
            "steps_per_epoch": trained.steps_per_epoch,
            "weights": trained.network.count_params(),
        }
    )
    with stages.timed("model"):
        detector = finish_detector(prepared, stages.imager, trained.network, settings, effort)
    return Fitted(detector.judge, detector, trained.network)


def _fit_baseline(run: Run, stages: Stages) -> Fitted:
    prepared, settings = stages.prepared, stages.settings
    with stages.timed("training"):
        trained = train_baseline(prepared, settings, prepared.balanced)
    run.tags({"ids.baseline": True})
    run.metrics({"rows/fitted": trained.rows, "prior_correction": trained.prior_correction})
    with stages.timed("model"):
        return Fitted(finish_baseline(prepared, trained.logits, settings))
