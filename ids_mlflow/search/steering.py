"""Sampling and pruning go by the trials' signal, while the study records their objective."""

from collections.abc import Sequence

import optuna
from optuna.samplers import PartialFixedSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.search.job import Job
from ids_mlflow.search.space import suggest


def signals_of(trials: Sequence[FrozenTrial], metric: str) -> list[float]:
    """Of complete trials. If some are of a version that kept none, the objective serves for all."""
    if all("signal" in trial.user_attrs for trial in trials):
        return [trial.user_attrs["signal"] for trial in trials]
    return [merit(metric, trial.values[0]) for trial in trials]


def steer(trial: optuna.Trial, job: Job) -> optuna.Trial:
    """Choose what the trial will be suggested. Returns its twin, which says when to prune.

    The twin is of a copy of the study, in memory, that has signals for values.
    """
    seed = (job.settings({}).seed + trial.number) % 2**32
    copy = optuna.create_study(
        directions=["maximize", *job.directions()[1:]],
        sampler=TPESampler(seed=seed, multivariate=True, group=True),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=3),
    )
    trials = trial.study.get_trials(deepcopy=False)
    complete = [other for other in trials if other.state == TrialState.COMPLETE]
    values = {
        other.number: [signal, *other.values[1:]]
        for other, signal in zip(complete, signals_of(complete, job.metric), strict=True)
    }
    # Those that run elsewhere too, so that workers do not all try the same.
    states = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.RUNNING)
    copy.add_trials(
        create_trial(
            state=other.state,
            values=values.get(other.number),
            params=other.params,
            distributions=other.distributions,
            intermediate_values=dict(enumerate(other.user_attrs.get("signals", ()), 1)),
        )
        for other in trials
        if other.state in states and other.number != trial.number
    )
    twin = copy.ask()
    suggest(twin, job.config.space, job.base)
    trial.study.sampler = PartialFixedSampler(twin.params, RandomSampler(seed))
    return twin
