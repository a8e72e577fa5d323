"""A run's calls to the store. One that fails or has to wait does not stop the training."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import Any, TypeVar

import mlflow

from ids_mlflow._utils.console import say
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow.errors import StoreError
from ids_mlflow.tracking import server as servers
from ids_mlflow.tracking.server import Server, in_background, settle

T = TypeVar("T")


class Outbox:
    """Calls go to a server in order, from a thread that waits out its outages; else at once."""

    def __init__(self, server: Server | None) -> None:
        self.failure: str | None = None  # why the store lacks something
        self.lost = False  # the server was given up
        self._server, self._closed = server, Event()
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        if server:
            in_background(self._work)
            in_background(partial(self._watch, server))

    def send(self, call: Callable[[], T]) -> Future[T]:
        sent: Future[T] = Future()
        delivery = partial(settle, sent, partial(self._deliver, call))
        if self._server:
            self._queue.put(delivery)
        else:
            delivery()
        return sent

    def flush(self, patient: bool = True) -> None:
        """Wait until all is sent, or else the server is given up."""
        if self._server and not self.lost:
            try:
                self._server.wait_for(self.send(lambda: None), patient)
            except StoreError as error:
                self.failure, self.lost = str(error), True
                self.close()

    def close(self) -> None:
        self._closed.set()
        self._queue.put(lambda: None)  # wakes the thread

    def _work(self) -> None:
        while not self._closed.is_set():
            self._queue.get()()

    def _watch(self, server: Server) -> None:
        """An epoch may take minutes, and the user should not have to wait for it to be told."""
        while not self._closed.wait(servers.PULSE):
            server.answers()

    def _deliver(self, call: Callable[[], Any]) -> Any:
        server = self._server
        while True:
            outages = server.outages - (server.silent_since is not None) if server else 0
            try:
                return call()
            except Exception as error:
                if not server or (server.answers() and server.outages == outages):
                    self._refused(error)
                    raise
                if self._closed.wait(servers.PULSE):
                    raise

    def _refused(self, error: Exception) -> None:
        if self.failure is None:
            cause = without_passwords(str(error).partition("\n")[0], mlflow.get_tracking_uri())
            self.failure = f"the store did not take all of the run ({cause})"
            say(f"Going on, although {self.failure}")
