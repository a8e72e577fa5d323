"""What holds around every entry point. MLflow is not imported for it: bad input need not wait."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ids_mlflow._utils.guest import visit, while_visiting
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow._utils.writable import check_cache, check_database
from ids_mlflow.errors import IdsMlflowError


@contextmanager
def guarded() -> Iterator[None]:
    check_cache()
    check_database(_tracking_uri())
    with visit, _no_secrets_in_errors():
        yield


def _tracking_uri() -> str:
    if mlflow := sys.modules.get("mlflow"):
        return mlflow.get_tracking_uri()
    return os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db"


def _no_autologging() -> AbstractContextManager[None]:
    """Under the caller's `mlflow.autolog()`, each estimator that we fit would log a model."""
    if "mlflow" not in sys.modules:
        return nullcontext()
    from ids_mlflow.tracking.internals import no_autologging

    return no_autologging()


while_visiting(_no_autologging)


@contextmanager
def _no_secrets_in_errors() -> Iterator[None]:
    """Libraries quote URLs whole, and a traceback shows each error that led to the last."""
    try:
        yield
    except Exception as error:
        if all(without_passwords(text) == text for text in _messages(error)):
            raise
        if isinstance(error, IdsMlflowError):
            raise type(error)(without_passwords(str(error))) from None
        raise IdsMlflowError(without_passwords(f"{type(error).__name__}: {error}")) from None


def _messages(error: BaseException | None) -> list[str]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return [str(link) for link in chain]
