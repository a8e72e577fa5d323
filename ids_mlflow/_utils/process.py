"""Set up a process that is ours alone: the command, or a sweep's worker."""

import atexit
import gc
import signal
import sys
import threading
from _thread import interrupt_main

from ids_mlflow._utils.guest import visit


def own_process() -> None:
    _unwind_on_signals()
    visit.__enter__()
    atexit.register(visit.__exit__)
    # Our libraries make many objects that stay. Searching them for garbage, again and again
    # while they load and once more at exit, takes a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _unwind_on_signals() -> None:
    """So that Ctrl-C and SIGTERM leave no run open."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def raise_again(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops an interrupt that lands in a finalizer, and TensorFlow runs many of those.
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, interrupt_main).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = raise_again
