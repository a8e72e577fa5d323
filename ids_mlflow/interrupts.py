"""Make Ctrl-C and SIGTERM unwind a process, so that its runs are closed."""

import signal
import sys
import threading
from _thread import interrupt_main


def unwind_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    def raise_again(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops an interrupt that lands in a finalizer, and TensorFlow runs many of those.
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, interrupt_main).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = raise_again
