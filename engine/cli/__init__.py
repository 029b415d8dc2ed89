"""The command line: arguments and printing. Nothing slow loads before signals are handled."""

import atexit
import gc
import signal
import sys
from io import TextIOWrapper
from typing import NoReturn

from ..errors import QRewriteError

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def main() -> None:
    received: list[int] = []

    def unwind(number: int, _: object) -> NoReturn:
        """Leave through every `finally`, which a second signal must not cut short."""
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_IGN)
        received.append(number)
        raise SystemExit

    try:
        for ending in _ENDINGS:
            if signal.getsignal(ending) != signal.SIG_IGN:  # As under nohup.
                signal.signal(ending, unwind)
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Most objects last to the end, and looking for cycles takes a sixth of a short run.
        gc.set_threshold(1_000_000, 1, 1)
        atexit.register(gc.freeze)
        run(sys.argv[1:])
    finally:
        if received:  # A library that was being imported may have made an error of the exit.
            sys.exit(128 + received[0])


def run(arguments: list[str]) -> None:
    """Run one command, and exit with its status."""
    from .commands import app
    from .printing import complain

    try:
        app(arguments, prog_name="qrewrite")
    except (QRewriteError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    except MemoryError:
        complain("out of memory; free some, or use fewer or smaller samples")
        sys.exit(1)


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .commands import app

    return app
