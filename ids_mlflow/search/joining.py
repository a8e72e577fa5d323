"""Begin a study, or join one that was begun for the same search."""

import time
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import distribution_to_json

from ids_mlflow._utils import cache
from ids_mlflow.errors import SettingsError, listing
from ids_mlflow.schema.stated import Stated
from ids_mlflow.search.job import Job
from ids_mlflow.search.space import references, within
from ids_mlflow.search.study import open_storage
from ids_mlflow.stored.formats import FORMAT
from ids_mlflow.stored.migrations import format_of, settings_known_to
from ids_mlflow.tracking.store import get_run

_PATIENCE = 30  # seconds to wait for the machine that is setting the study up


def create_or_join(
    job: Job, fixed: Mapping[str, Any], stated: Stated
) -> tuple[optuna.Study, str | None]:
    """The study, and its parent run if it has one yet."""
    plan, search = job.config, _open(job)
    space = {name: distribution_to_json(values) for name, values in plan.space.items()}
    begun_in = format_of(search.user_attrs.get("identity", {"format": FORMAT}))
    spellings = [*map(cache.digest, settings_known_to(begun_in, fixed))]
    fixed_then = search.user_attrs.get("identity", {}).get("fixed settings")
    # Where these files lie may differ between machines, so what they say counts.
    said = [stated.content] if job.base["schema"] or job.base["label_rules"] else []
    identity = {
        "data": cache.digest(job.data_digest, stated.renames, *said),
        "search space": cache.digest(space),
        "fixed settings": fixed_then if fixed_then in spellings else spellings[0],
        "objective or effort": cache.digest(plan.objective, plan.effort),
    }
    if job.plugins:
        identity["code"] = cache.digest({name: p.code.digest for name, p in job.plugins.items()})
    if "identity" not in search.user_attrs:
        _begin(search, job, identity)
    begun_with = search.user_attrs["identity"]
    if changed := [part for part, digest in identity.items() if begun_with.get(part) != digest]:
        raise SettingsError(
            f"the study {job.study!r} was begun with other {listing(changed)}; "
            "start a new one with study=NAME"
        )
    parent_id = search.user_attrs.get("parent_run")
    if parent_id and get_run(parent_id).info.lifecycle_stage != "active":
        raise SettingsError(
            f"the run of the study {job.study!r} was deleted; restore it, or give a new study=NAME"
        )
    return search, parent_id


def _open(job: Job) -> optuna.Study:
    storage = open_storage(job.storage)
    try:
        return optuna.create_study(
            storage=storage, study_name=job.study, directions=job.directions()
        )
    except optuna.exceptions.DuplicatedStudyError:
        search = optuna.load_study(study_name=job.study, storage=storage)
    give_up = time.time() + _PATIENCE
    while "parent_run" not in search.user_attrs and time.time() < give_up:
        time.sleep(0.5)
    return search


def _begin(search: optuna.Study, job: Job, identity: dict[str, str]) -> None:
    if search.trials:
        raise SettingsError(
            f"the study {job.study!r} is another program's; give another name with study="
        )
    plan = job.config
    search.set_user_attr("identity", identity | {"format": FORMAT})
    search.set_metric_names(list(plan.objective))
    for title, values in references(plan.space, job.base, plan.first).items():
        inside = {name: value for name, value in values.items() if within(plan.space, name, value)}
        outside = {name: value for name, value in values.items() if name not in inside}
        search.enqueue_trial(inside, {"reference": title, "outside": outside})
