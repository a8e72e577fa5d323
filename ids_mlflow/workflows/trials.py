"""What a sweep's worker does: short trials, then full trainings of the finalists. No test rows."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial
from threadpoolctl import threadpool_limits

from ids_mlflow._utils.console import say
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow._utils.stopwatch import Stopwatch
from ids_mlflow.classifiers.base import Epoch
from ids_mlflow.datasets.source import Source
from ids_mlflow.detection.detector import Detector
from ids_mlflow.evaluation.metrics import all_metrics, scores
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.evaluation.signal import jackknife, signal
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.search.config import COST
from ids_mlflow.search.final import Final, hold_final
from ids_mlflow.search.job import Job
from ids_mlflow.search.report import describe
from ids_mlflow.search.space import suggest
from ids_mlflow.search.steering import steer
from ids_mlflow.search.study import fill, title_of
from ids_mlflow.settings import STAGES, Settings, applicable
from ids_mlflow.tracking.runs import Run, tracked
from ids_mlflow.workflows.outcomes import outcome_on
from ids_mlflow.workflows.stages import Stages
from ids_mlflow.workflows.training_run import fit_and_log
from ids_mlflow.workflows.worker import join_in


def work(job: Job) -> Final:
    """Take part in the search and the final until both are over."""
    source = join_in(job.tracking_uri, applicable(job.base), job.data_digest)
    search = job.open_search()
    worker = _Worker(job, source, search.user_attrs["parent_run"])
    fill(search, job.trials, worker.search, job.deadline)
    return hold_final(job, search, worker.final)


class _Worker:
    def __init__(self, job: Job, source: Source, parent: str) -> None:
        self.job, self.source, self.parent = job, source, parent
        self._last: Stages | None = None

    def search(self, trial: optuna.Trial, _slot: int) -> list[float]:
        twin = steer(trial, self.job)
        values = suggest(trial, self.job.config.space, self.job.base)
        trial.set_user_attr("values", values)
        reference = trial.user_attrs.get("reference")
        name = f"trial {trial.number}" + (f" ({reference})" if reference else "")
        return self._train(trial, name, values, self.job.config.effort, None if reference else twin)

    def final(self, trial: optuna.Trial, finalist: FrozenTrial, turn: int) -> list[float]:
        values = finalist.user_attrs["values"]
        # Seeds that the search has not used, so that a trial's luck does not follow it here.
        seed = self.job.settings(values).seed + turn
        name = f"final: {title_of(finalist)}, seed {seed}"
        return self._train(trial, name, values | {"seed": seed}, 1.0)

    def _train(
        self,
        trial: optuna.Trial,
        name: str,
        values: dict[str, Any],
        effort: float,
        twin: optuna.Trial | None = None,
    ) -> list[float]:
        """Without a `twin`, the trial is not pruned."""
        job, objective, signals = self.job, self.job.config.objective, list[float]()

        def on_epoch(epoch: Epoch) -> None:
            if len(objective) > 1:
                return
            outcome = _outcome_of(epoch, job.metric, stages.prepared)
            trial.report(scores(outcome).get(job.metric, 0.0), epoch.number)
            signals.append(signal(outcome, job.metric))
            if twin and epoch.number < stages.settings.epochs:
                twin.report(signals[-1], epoch.number)
                if twin.should_prune():
                    raise optuna.TrialPruned

        found: list[float] = []
        with self._run(trial, name, values) as run:
            settings = job.settings(values)
            run.params(settings.of(*STAGES) | {"effort": effort})
            stages = self._stages(settings)
            # Within the run, which a pruned trial has not failed.
            with suppress(optuna.TrialPruned):
                detector = fit_and_log(run, stages, on_epoch, effort, saved=COST in objective)
                found = _validate(run, trial, detector, stages.prepared, objective)
            trial.set_user_attr("signals", signals)
            run.metrics(stages.timed.seconds)
            run.tags({"ids.trial_state": "complete" if found else "pruned"})
        result = ", ".join(f"{n} {v:.4f}" for n, v in zip(objective, found, strict=False))
        say(f"{name}: {result or 'pruned'}  {describe(values)}")
        if not found:
            raise optuna.TrialPruned
        return found

    @contextmanager
    def _run(self, trial: optuna.Trial, name: str, values: dict[str, Any]) -> Iterator[Run]:
        with tracked("trial", name, self.parent) as run:
            trial.set_user_attr("run_id", run.id)
            run.tags(
                {
                    "ids.trial_state": "running",
                    "ids.data_digest": self.source.digest,
                    "ids.worker": f"{platform.node()}:{os.getpid()}",
                }
            )
            try:
                yield run
            except KeyboardInterrupt:
                run.tags({"ids.trial_state": "dead"})
                raise
            except Exception as error:
                run.tags({"ids.trial_state": "failed"})
                say(without_passwords(f"{name}: failed ({error})  {describe(values)}"))
                raise

    def _stages(self, settings: Settings) -> Stages:
        """The encoded rows stay in memory from one trial to the next, while their settings do."""
        if self._last and self._last.settings.of("data") == settings.of("data"):
            return Stages(settings, self.source, self._last.prepared, Stopwatch()).with_imager()
        self._last = Stages.of(settings, self.source)
        return self._last.with_imager()


def _outcome_of(epoch: Epoch, metric: str, prepared: Prepared) -> Outcome:
    """For pruning: the network's most likely class, since there is no decision rule yet."""
    shares, classes = epoch.val_probabilities, prepared.classes
    attack_score = 1 - shares[:, 0] if metric.endswith("auc") else None
    costs = prepared.layout.cost_matrix(classes)
    return Outcome(classes, epoch.val_y, shares.argmax(axis=1), attack_score, shares, costs)


def _validate(
    run: Run,
    trial: optuna.Trial,
    detector: Detector,
    prepared: Prepared,
    objective: tuple[str, ...],
) -> list[float]:
    """Log all validation metrics, and return those of the objective."""
    outcome = outcome_on(prepared.val, prepared, detector)
    metrics = all_metrics(outcome, "val_") | {"signal": signal(outcome, objective[0])}
    trial.set_user_attr("signal", metrics["signal"])
    trial.set_user_attr("jackknife", jackknife(outcome, objective[0]))
    if COST in objective:
        metrics[COST] = _microseconds_per_flow(detector, prepared)
    run.metrics(metrics)
    return [metrics[name if name == COST else f"val_{name}"] for name in objective]


def _microseconds_per_flow(detector: Detector, prepared: Prepared) -> float:
    """From encoded row to verdict. Processor time, so that other workers do not count."""
    features = prepared.features(np.resize(prepared.val.rows, 4096))
    times = []
    with threadpool_limits(1):
        for _ in range(3):
            start = time.process_time()
            detector.predict_encoded(features)
            times.append(time.process_time() - start)
    return 1e6 * min(times) / len(features)
