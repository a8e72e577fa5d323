"""The final: the best trials meet the defaults in full trainings, and must beat them clearly."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from ids_mlflow._utils import cache
from ids_mlflow.errors import ModelError
from ids_mlflow.evaluation.metrics import merit
from ids_mlflow.evaluation.signal import gain_and_noise
from ids_mlflow.search.job import Job
from ids_mlflow.search.steering import signals_of
from ids_mlflow.search.study import fill, title_of

_SURE = 1.645  # standard errors: one-sided, 95%
_CLOSE_CALL = (2, 3)  # the further turns that it gets
# Trains a finalist in full, at a turn from 1.
Train = Callable[[optuna.Trial, FrozenTrial, int], list[float]]


@dataclass
class Finalist:
    trial: FrozenTrial
    results: dict[int, FrozenTrial] = field(default_factory=dict)  # by turn

    @property
    def score(self) -> float:
        return fmean(result.values[0] for result in self.results.values())


@dataclass
class Final:
    metric: str
    finalists: list[Finalist]

    @property
    def defaults(self) -> Finalist | None:
        return next((each for each in self.finalists if _is_defaults(each.trial)), None)

    @property
    def winner(self) -> Finalist:
        """The best by the objective of those that are surely ahead; else the defaults."""
        if not (defaults := self.defaults):
            return max(self.finalists, key=self._merit)
        ahead = [
            each for each in self.finalists if self._scores_better(each) and self.lead(each) > _SURE
        ]
        return max(ahead, key=self._merit, default=defaults)

    @property
    def close_call(self) -> Finalist | None:
        """The one for which more seeds could change the verdict."""
        if not self.defaults:
            return None
        leader = max(self.finalists, key=self.lead) if self.winner is self.defaults else self.winner
        # With a lead in the signal, a worse score may be the luck of one seed.
        settled = self.lead(leader) > 2 * _SURE and self._scores_better(leader)
        return leader if self.lead(leader) > _SURE / 2 and not settled else None

    def standings(self) -> list[Finalist]:
        return sorted(self.finalists, key=lambda f: (f is not self.winner, -self._merit(f)))

    def lead(self, finalist: Finalist) -> float:
        """Of its signal over the defaults', in standard errors."""
        sides = ([r.user_attrs["jackknife"] for r in side] for side in self._paired(finalist))
        gain, noise = gain_and_noise(*map(np.array, sides))
        return gain / max(noise, 1e-12)

    def verdict(self) -> str:
        winner, defaults, key = self.winner, self.defaults, f"val_{self.metric}"
        if winner is defaults:
            return f"The defaults stay, with {key} {winner.score:.4f}: no gain is beyond the noise."
        against = f", against {defaults.score:.4f} for the defaults" if defaults else ""
        return f"The winner is {title_of(winner.trial)}, with {key} {winner.score:.4f}{against}."

    def _scores_better(self, finalist: Finalist) -> bool:
        own, theirs = (sum(r.values[0] for r in side) for side in self._paired(finalist))
        return merit(self.metric, own - theirs) > 0

    def _paired(self, finalist: Finalist) -> list[list[FrozenTrial]]:
        """Its results and the defaults', on the seeds that both have."""
        assert self.defaults
        turns = sorted(finalist.results.keys() & self.defaults.results.keys())
        return [[each.results[turn] for turn in turns] for each in (finalist, self.defaults)]

    def _merit(self, finalist: Finalist) -> float:
        return merit(self.metric, finalist.score)


def hold_final(job: Job, search: optuna.Study, train: Train) -> Final:
    """Every worker comes to the same rounds, and takes its share of each."""
    finalists = [*map(Finalist, _entrants(job, search))]
    turns = (*range(1, (job.config.seeds or 1) + 1),)
    _play(job, finalists, turns, train)
    final = Final(job.metric, [each for each in finalists if len(each.results) == len(turns)])
    if not final.finalists:
        raise ModelError("every finalist failed when trained in full; see the failed runs")
    if not job.config.seeds and final.defaults and (challenger := final.close_call):
        _play(job, [final.defaults, challenger], _CLOSE_CALL, train)
    return final


def _entrants(job: Job, search: optuna.Study) -> list[FrozenTrial]:
    """The defaults, so that the gain is measured on equal terms, and the best of the others."""
    complete = search.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    if not complete:
        raise ModelError(
            "no trial was completed; see the failed runs, or give more trials or minutes"
        )
    front = search.best_trials if len(job.config.objective) > 1 else complete
    order = np.argsort(-np.array(signals_of(front, job.metric)), kind="stable")
    defaults = [*filter(_is_defaults, complete)][:1]
    distinct: dict[str, FrozenTrial] = {}
    for trial in (*defaults, *(front[at] for at in order)):
        distinct.setdefault(cache.digest(trial.user_attrs["values"]), trial)
    others = [*distinct.values()][len(defaults) :]
    # A short trial is not equally hard on every method, so each one's best goes first.
    methods = [trial.user_attrs["values"].get("method") for trial in others]
    places = sorted(range(len(others)), key=lambda at: methods[:at].count(methods[at]))
    return defaults + [others[at] for at in places[: job.config.finalists]]


def _play(job: Job, finalists: list[Finalist], turns: tuple[int, ...], train: Train) -> None:
    slots = [*product(turns, finalists)]

    def objective(trial: optuna.Trial, slot: int) -> list[float]:
        trial.set_user_attr("slot", slot)
        turn, finalist = slots[slot]
        return train(trial, finalist.trial, turn)

    study = job.open_round("final", [each.trial.number for each in finalists], turns)
    fill(study, len(slots), objective)
    for result in study.get_trials(states=[TrialState.COMPLETE]):
        turn, finalist = slots[result.user_attrs["slot"]]
        finalist.results[turn] = result


def _is_defaults(trial: FrozenTrial) -> bool:
    return trial.user_attrs.get("reference") == "defaults"
