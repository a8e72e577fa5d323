"""A study's slots under faults, with stand-ins for the trainings."""

import optuna
import pytest
from optuna.trial import TrialState

from ids_mlflow.search import study as studies
from ids_mlflow.search.study import fill, open_storage, retry_failures, state_of


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "_HEARTBEAT", 1)
    monkeypatch.setattr(studies, "_GRACE", 1)
    return optuna.create_study(storage=open_storage(f"sqlite:///{tmp_path}/optuna.db"))


def states(study):
    return [state_of(trial) for trial in study.trials]


def failing_at(bad_slot, error):
    def objective(trial, slot):
        if slot == bad_slot:
            raise error
        return slot

    return objective


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_an_outage_or_interrupt_uses_up_no_trial(error, study):
    with pytest.raises(type(error)):
        fill(study, 3, failing_at(1, error))
    fill(study, 3, lambda trial, slot: slot)
    assert [trial.value for trial in study.trials] == [0, None, 1, 2]


def test_a_failure_stands_until_it_is_retried(study):
    fill(study, 3, failing_at(1, ValueError("diverged")))
    assert states(study) == ["complete", "failed", "complete"]
    retry_failures(study)
    fill(study, 3, lambda trial, slot: slot)
    assert study.trials[-1].value == 1 and len(study.trials) == 4


def test_a_trial_that_died_before_its_first_heartbeat(study):
    study.ask()
    fill(study, 1, lambda trial, slot: slot)
    assert states(study) == ["dead", "complete"]


def test_a_worker_outlives_its_trials_burial(study):
    def stalls_once(trial, slot):
        if trial.number == 0:
            study.tell(trial.number, state=TrialState.FAIL)
            studies._on_stale_trial(study, study.trials[0])
        return slot

    fill(study, 1, stalls_once)
    assert states(study) == ["dead", "complete"]
