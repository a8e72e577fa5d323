"""A tracking server may die or hang. MLflow would then retry for many minutes, without a word.

Its calls cannot be cut short, so they are made from threads that nobody has to wait for.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import partial
from threading import Lock, Thread
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from ids_mlflow._utils.console import say
from ids_mlflow._utils.guest import environment
from ids_mlflow._utils.plaintext import redacted
from ids_mlflow.errors import StoreError

T = TypeVar("T")
PULSE = 3.0  # seconds between two looks at the server
TIMEOUT = 5.0  # for its answer
PATIENCE = 30.0  # of silence, after which nothing waits for it any more


class Server:
    def __init__(self, uri: str) -> None:
        self._uri, self._lock = uri, Lock()
        self.name = redacted(uri)
        self.silent_since: float | None = None
        self.outages = 0

    def check(self) -> None:
        """Before the first call."""
        if not self._ping(retries=2, seconds=10):
            raise StoreError(
                f"no MLflow server answers at {self.name}; start it or unset MLFLOW_TRACKING_URI"
            )

    def answers(self) -> bool:
        """Look, and tell the user of a change."""
        asked, alive = time.monotonic(), self._ping(retries=0, seconds=TIMEOUT)
        with self._lock:
            if alive and self.silent_since is not None:
                self.silent_since = None
                say("The MLflow server answers again; sending what was held back")
            elif not alive and self.silent_since is None:
                self.silent_since, self.outages = asked, self.outages + 1
                say(f"The MLflow server at {self.name} does not answer; holding back what it lacks")
        return alive

    def call(self, method: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        call: Future[T] = Future()
        in_background(partial(settle, call, partial(method, *args, **kwargs)))
        self.wait_for(call)
        return call.result()

    def wait_for(self, call: Future[Any], patient: bool = True) -> None:
        """For as long as the call takes, unless the server falls silent for too long."""
        while not wait([call], PULSE).done:
            if not self.answers() and (since := self.silent_since) is not None:
                silence = time.monotonic() - since
                if silence >= PATIENCE or not patient:
                    raise StoreError(
                        f"the MLflow server at {self.name} has not answered for {silence:.0f} s"
                    )

    def _ping(self, retries: int, seconds: float) -> bool:
        # Unlike /health, this needs the server's database. A refusal is an answer too.
        endpoint = "/api/2.0/mlflow/experiments/get?experiment_id=0"
        try:
            credentials = get_default_host_creds(self._uri)
            http_request(credentials, endpoint, "GET", retries, backoff_factor=1, timeout=seconds)
        except MlflowException:
            return False
        return True


class Watched:
    """A client whose calls end when the server is lost."""

    def __init__(self, client: MlflowClient, server: Server) -> None:
        self._client, self._server = client, server

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._client, name)
        return partial(self._server.call, found) if callable(found) else found


def in_background(work: Callable[[], object]) -> None:
    """An executor's threads would keep the process from ending."""
    Thread(target=copy_context().run, args=[work], daemon=True).start()


def settle(future: Future[T], call: Callable[[], T]) -> None:
    try:
        future.set_result(call())
    except Exception as error:
        future.set_exception(error)


def impatient(retries: int, seconds: int) -> AbstractContextManager[None]:
    """For the calls that are bound to the caller's thread. MLflow has no arguments for this."""
    return environment(MLFLOW_HTTP_REQUEST_MAX_RETRIES=retries, MLFLOW_HTTP_REQUEST_TIMEOUT=seconds)
