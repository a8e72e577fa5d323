"""What we need of MLflow that it has no public name for. The tests reach each of these."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from typing import TYPE_CHECKING

from mlflow.tracking import fluent
from mlflow.utils import autologging_utils

if TYPE_CHECKING:
    from mlflow import entities
    from mlflow.data.dataset import Dataset
    from sqlalchemy import Engine


def active_experiment() -> str | None:
    """As `set_experiment` or the environment has chosen it."""
    return fluent._get_experiment_id()


@contextmanager
def no_autologging() -> Iterator[None]:
    """`disable_autologging` sets this too, but does not put back what it found."""
    before = autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED
    autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED = True
    try:
        yield
    finally:
        autologging_utils._AUTOLOGGING_GLOBALLY_DISABLED = before


def as_entity(dataset: "Dataset") -> "entities.Dataset":
    """`mlflow.log_input` does this, but only for the calling thread's active run."""
    return dataset._to_mlflow_entity()


def create_tables(engine: "Engine") -> None:
    from mlflow.store.db import utils

    utils._initialize_tables(engine)


def is_of_another_version(url: str) -> bool:
    """Opening the store to find out would migrate one that lacks a table."""
    from mlflow.store.db import utils

    engine = utils.create_sqlalchemy_engine(url)
    try:
        return utils._get_schema_version(engine) not in (None, utils._get_latest_schema_revision())
    finally:
        engine.dispose()


def is_offered_to_all_evaluators() -> bool:
    """With no `evaluators=`, MLflow asks every plugin, with the same arguments as for a named one.

    It does so from this one function, which asks nothing of an evaluator that the user has named.
    """
    callers = (frame.f_code.co_name for frame, _ in walk_stack(None))
    return "resolve_evaluators_and_configs" in callers
