"""One sweep as any worker sees it: the search, the final among its best, and the winner."""

import secrets
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

import optuna
from optuna.trial import FrozenTrial, TrialState

from ids_mlflow._utils import cache
from ids_mlflow.components import BUILT_IN, Plugin
from ids_mlflow.errors import ModelError
from ids_mlflow.evaluation.metrics import LOWER_IS_BETTER, merit
from ids_mlflow.search.config import Config
from ids_mlflow.search.study import open_storage, retry_failures
from ids_mlflow.settings import Settings, applicable, resolve


@dataclass(frozen=True)
class Job:
    config: Config
    base: dict[str, Any]  # the settings that are not searched
    data_digest: str
    study: str
    storage: str
    tracking_uri: str
    trials: int
    deadline: float

    @property
    def metric(self) -> str:
        return self.config.objective[0]

    @property
    def plugins(self) -> dict[str, Plugin]:
        """By name, the users' components that a trial may have."""
        config = self.config
        values = [
            *self.base.values(),
            *(v for first in config.first.values() for v in first.values()),
        ]
        values += [
            choice for each in config.space.values() for choice in getattr(each, "choices", ())
        ]
        return {value: value for value in values if isinstance(value, Plugin)}

    def settings(self, values: dict[str, Any]) -> Settings:
        """Those of a trial. A study holds only a plug-in's name; the job has its code."""
        chosen = {r: self.plugins.get(values[r], values[r]) for r in BUILT_IN if r in values}
        return resolve(applicable(self.base | values | chosen))

    def open_search(self, seed: int | None = None) -> optuna.Study:
        storage = open_storage(self.storage)
        study = optuna.load_study(study_name=self.study, storage=storage)
        # A resumed study with the same seed would repeat its first trials.
        seed = secrets.randbits(32) if seed is None else (seed + len(study.trials)) % 2**32
        study.sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, group=True)
        study.pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=3)
        return study

    def directions(self) -> list[Literal["minimize", "maximize"]]:
        return [
            "minimize" if name in LOWER_IS_BETTER else "maximize" for name in self.config.objective
        ]

    def open_round(self, title: str, *entrants: object) -> optuna.Study:
        """A study of its own, so that its trainings are shared out and resumed like trials."""
        name = f"{self.study}/{title}-{cache.digest(*entrants)[:6]}"
        storage = open_storage(self.storage)
        return optuna.create_study(
            storage=storage, study_name=name, directions=self.directions(), load_if_exists=True
        )

    def retry_rounds(self) -> None:
        """A full training that failed gets another try when the command is repeated."""
        storage = open_storage(self.storage)
        for name in optuna.get_all_study_names(storage):
            if name.startswith((f"{self.study}/final-", f"{self.study}/winner-")):
                retry_failures(optuna.load_study(study_name=name, storage=storage))

    def finalists(self, search: optuna.Study) -> list[FrozenTrial]:
        """The defaults, so that the gain is measured on equal terms, and the best of the others."""
        complete = search.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if not complete:
            raise ModelError(
                "no trial was completed; see the failed runs, or give more trials or minutes"
            )
        front = search.best_trials if len(self.config.objective) > 1 else complete
        ranked = sorted(
            front, key=lambda trial: (-merit(self.metric, trial.values[0]), trial.number)
        )
        best = [trial for trial in ranked if trial.user_attrs.get("reference") != "defaults"]
        defaults = [trial for trial in complete if trial.user_attrs.get("reference") == "defaults"]
        distinct = {
            cache.digest(trial.user_attrs["values"]): trial for trial in reversed(defaults + best)
        }
        return [trial for trial in defaults + best if trial in distinct.values()][
            : len(defaults) + self.config.finalists
        ]

    def open_final(self, finalists: list[FrozenTrial]) -> optuna.Study:
        return self.open_round("final", [trial.number for trial in finalists], self.config.seeds)

    def standings(self, finalists: list[FrozenTrial]) -> list[tuple[FrozenTrial, list[float]]]:
        """The finalists that finished on every seed, with their scores, best mean first."""
        complete = self.open_final(finalists).get_trials(states=[TrialState.COMPLETE])
        scored = [
            (f, [t.values[0] for t in complete if t.user_attrs["finalist"] == f.number])
            for f in finalists
        ]
        whole = [(trial, scores) for trial, scores in scored if len(scores) >= self.config.seeds]
        if not whole:
            raise ModelError("every finalist failed when trained in full; see the failed runs")
        return sorted(whole, key=lambda entry: -merit(self.metric, fmean(entry[1])))
