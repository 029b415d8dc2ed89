"""The child's loop: take a pickled task from the parent, run it, and send back what came of it."""

import faulthandler
import os
import pickle
import shutil
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import Any


class _Parent:
    def __init__(self, directory: str, timeout: float) -> None:
        self._directory, self._timeout, self._last_tick = directory, timeout, 0.0
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Whatever a library prints goes to the log, not into a reply.
        self.requests: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """Requests end when the parent dies, however it dies; a running task ends with them."""
        try:
            while True:
                self.requests.put(pickle.load(sys.stdin.buffer))
        finally:
            self._leave()

    def _leave(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
        os._exit(0)

    def send(self, kind: str, value: Any) -> None:
        try:
            self._replies.write(pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL))
            self._replies.flush()
        except OSError:  # A broken pipe, or EINVAL on Windows.
            self._leave()

    def tick(self, done: int) -> None:
        if time.monotonic() - self._last_tick > 0.05:
            self._last_tick = time.monotonic()
            self.send("progress", done)
            self.arm()

    def arm(self) -> None:
        # A kernel that hangs while it holds the GIL would keep `_listen` from ever running.
        faulthandler.dump_traceback_later(self._timeout + 5, exit=True)


def _forbid_core_files() -> None:
    with suppress(ImportError):  # Windows has neither the module nor the files.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def serve(directory: str, timeout: float) -> None:
    _forbid_core_files()
    parent = _Parent(directory, timeout)
    import_module(".litert", __package__)  # While the parent is still busy with its own start.
    while True:
        request = parent.requests.get()
        parent.arm()
        try:
            task, arguments = pickle.loads(request)
            parent.send("result", task(parent.tick, *arguments))
        except Exception as error:
            silence = f"{type(error).__name__} with no reason given, perhaps for lack of memory"
            parent.send("error", str(error) or silence)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
