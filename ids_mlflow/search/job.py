"""One sweep as any worker sees it: the search, the final among its best, and the winner."""

from dataclasses import dataclass
from typing import Any, Literal

import optuna

from ids_mlflow._utils import cache
from ids_mlflow.components import BUILT_IN, Plugin
from ids_mlflow.evaluation.metrics import LOWER_IS_BETTER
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

    def open_search(self) -> optuna.Study:
        """Its trials get their values from `steer`."""
        storage, sampler = open_storage(self.storage), optuna.samplers.RandomSampler()
        return optuna.load_study(study_name=self.study, storage=storage, sampler=sampler)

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
