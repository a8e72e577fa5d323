"""Studies that survive: any number of workers fill a study's slots, and dead trials run again."""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, cast

import optuna
from filelock import FileLock
from optuna.storages import RDBStorage, RetryHeartbeatStaleTrialCallback
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from ids_mlflow._utils import cache
from ids_mlflow._utils.guest import errors_only, ignoring, while_visiting
from ids_mlflow._utils.plaintext import redacted, without_passwords
from ids_mlflow._utils.writable import check_database
from ids_mlflow.errors import ModelError, SettingsError, StoreError
from ids_mlflow.tracking.database import create_whole
from ids_mlflow.tracking.liveness import end_if_running
from ids_mlflow.tracking.runs import OUTAGES

while_visiting(errors_only, "optuna")
while_visiting(ignoring, optuna.exceptions.ExperimentalWarning)

_HEARTBEAT, _GRACE = 2, 15  # seconds
_FIRST_FAILURES = 5
Objective = Callable[[optuna.Trial, int], float | Sequence[float]]


def storage_url(given: str | None, default: str = "sqlite:///optuna.db") -> str:
    if given and redacted(given) != given:
        raise SettingsError(
            "storage holds a password or token, and `mlflow run` logs every -P; "
            "put the URL in IDS_MLFLOW_STORAGE"
        )
    url = given or os.environ.get("IDS_MLFLOW_STORAGE") or default
    check_database(url, "IDS_MLFLOW_STORAGE")
    return url


def open_storage(url: str, attempts: int = 3) -> RDBStorage:
    options = (
        {"connect_args": {"timeout": 60}} if url.startswith("sqlite") else {"pool_pre_ping": True}
    )
    cache.root().mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(cache.root() / "optuna.lock"):
            create_whole(url, lambda: RDBStorage("sqlite://").engine)
            return RDBStorage(
                url,
                options,
                heartbeat_interval=_HEARTBEAT,
                grace_period=_GRACE,
                heartbeat_stale_trial_callback=_on_stale_trial,
            )
    except (SQLAlchemyError, sqlite3.Error, ImportError, ValueError) as error:
        if attempts > 1 and not isinstance(error, ArgumentError | ImportError | ValueError):
            time.sleep(1)  # another machine may be creating the tables
            return open_storage(url, attempts - 1)
        cause = without_passwords(str(error).splitlines()[0], url)
        if isinstance(error, ImportError):
            cause = "its driver is missing; postgresql+psycopg needs the extra [postgres]"
        raise SettingsError(f"cannot open the storage {redacted(url)}: {cause}") from None


def state_of(trial: FrozenTrial) -> str:
    """Optuna's state, with those failures told apart that say nothing about the settings."""
    if trial.state != TrialState.FAIL:
        return trial.state.name.lower()
    if "error" in trial.user_attrs:
        return "failed"
    return "surplus" if "surplus" in trial.user_attrs else "dead"


def title_of(trial: FrozenTrial) -> str:
    return trial.user_attrs.get("reference", f"trial {trial.number}")


def finished(study: optuna.Study) -> list[FrozenTrial]:
    return [
        trial
        for trial in study.get_trials(deepcopy=False)
        if state_of(trial) in ("complete", "pruned", "failed")
    ]


def fill(
    study: optuna.Study, total: int, objective: Objective, deadline: float = float("inf")
) -> None:
    """Run trials until the study has `total` or time is up, then wait for the other workers'.

    `objective` also gets the trial's slot, from 0 to `total` - 1, which a rerun inherits.
    """
    given_heartbeat: set[int] = set()
    while True:
        optuna.storages.fail_stale_trials(study)
        trials = study.get_trials(deepcopy=False)
        check_first_failures(study, total)
        started = [trial for trial in _originals(trials) if trial.state != TrialState.WAITING]
        rerun = any(trial.state == TrialState.WAITING and _is_rerun(trial) for trial in trials)
        if rerun or (len(started) < total and (time.time() < deadline or not started)):
            _run_one(study, total, objective)
        elif running := [trial for trial in trials if trial.state == TrialState.RUNNING]:
            for trial in running:
                # One that died before its first heartbeat would never count as stale; give it one.
                age = datetime.now() - (trial.datetime_start or datetime.min)
                if age.total_seconds() > 4 * _GRACE and trial.number not in given_heartbeat:
                    given_heartbeat.add(trial.number)
                    cast(RDBStorage, study._storage).record_heartbeat(trial._trial_id)
            time.sleep(0.5)
        else:
            return


def check_first_failures(study: optuna.Study, total: int) -> None:
    done = finished(study)
    recent = [trial for trial in done if trial.number >= study.user_attrs.get("first_trial", 0)]
    if len(recent) >= min(_FIRST_FAILURES, total) and all(
        state_of(trial) == "failed" for trial in done
    ):
        raise ModelError(
            f"the first {len(recent)} trials all failed; the last with: "
            f"{done[-1].user_attrs['error']}"
        )


def _run_one(study: optuna.Study, total: int, objective: Objective) -> None:
    running: list[int] = []

    def guarded(trial: optuna.Trial) -> Any:
        running.append(trial.number)
        trials = study.get_trials(deepcopy=False)
        # Trial numbers are unique, so two workers never work out the same slot.
        original = trials[trial.number].system_attrs.get("failed_trial", trial.number)
        slot = sum(other.number < original for other in _originals(trials))
        if slot >= total:
            trial.set_user_attr("surplus", True)
            return [float("nan")] * len(study.directions)
        try:
            return objective(trial, slot)
        except (optuna.TrialPruned, *OUTAGES):
            raise
        except Exception as error:
            trial.set_user_attr("error", without_passwords(f"{type(error).__name__}: {error}"))
            return [float("nan")] * len(study.directions)

    try:
        study.optimize(guarded, n_trials=1)
    except (KeyboardInterrupt, *OUTAGES):
        if running and state_of(trial := study.trials[running[0]]) == "dead":
            _requeue(study, trial)
        raise
    except (AssertionError, ValueError, optuna.exceptions.UpdateFinishedTrialError):
        # After a long stall, another worker has taken the trial for dead and queued it again.
        if not running or state_of(study.trials[running[0]]) != "dead":
            raise


def retry_failures(study: optuna.Study) -> None:
    """Queue again each slot whose last trial failed or was given up."""
    latest = {t.system_attrs.get("failed_trial", t.number): t for t in study.trials}
    study.set_user_attr("first_trial", len(study.trials))
    for trial in latest.values():
        if state_of(trial) in ("failed", "dead"):
            trial.user_attrs.pop("error", None)
            trial.system_attrs.pop("deaths", None)
            _requeue(study, trial)


with ignoring(optuna.exceptions.ExperimentalWarning):
    _requeue = RetryHeartbeatStaleTrialCallback()


def _on_stale_trial(study: optuna.Study, trial: FrozenTrial) -> None:
    """Close a dead trial's run and queue it again, unless it has killed its worker three times."""
    if run_id := trial.user_attrs.get("run_id"):
        with suppress(StoreError):  # the trial is to be queued all the same
            end_if_running(run_id)
    deaths = trial.system_attrs["deaths"] = trial.system_attrs.get("deaths", 0) + 1
    if deaths < 3:
        _requeue(study, trial)


def _is_rerun(trial: FrozenTrial) -> bool:
    return "failed_trial" in trial.system_attrs


def _originals(trials: list[FrozenTrial]) -> list[FrozenTrial]:
    return [trial for trial in trials if not _is_rerun(trial) and "surplus" not in trial.user_attrs]
