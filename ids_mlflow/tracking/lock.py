"""One writer at a time for a registered model, from whichever machine.

The registry has no compare-and-swap, so this is mutual exclusion by flags: raise one's own, as a
tag on the model, and go ahead only if no other is up. Of two callers, the later to look sees both.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ids_mlflow._utils.console import say
from ids_mlflow.tracking.store import client

_FLAG = "ids.lock."
# A flag is up for a few requests. One that is seen for this long was left by a killed caller.
_STALE_SECONDS = 30.0


@contextmanager
def locked(name: str) -> Iterator[None]:
    first_seen: dict[str, float] = {}
    while True:
        flag = _FLAG + secrets.token_hex(8)
        client().set_registered_model_tag(name, flag, "register is at work")
        try:
            tags = client().get_registered_model(name).tags
            others = {key for key in tags if key.startswith(_FLAG)} - {flag}
            if not others:
                yield
                return
        finally:
            client().delete_registered_model_tag(name, flag)
        for other in others:
            if time.monotonic() - first_seen.setdefault(other, time.monotonic()) > _STALE_SECONDS:
                say("Taking over from an earlier `register`, which did not finish")
                client().delete_registered_model_tag(name, other)
        time.sleep(secrets.randbelow(500) / 1000)  # not `random`, which a caller may have seeded
