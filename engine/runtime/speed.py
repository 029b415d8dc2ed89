"""Measures how fast a model runs, and asks XNNPACK what it declines."""

from pathlib import Path

from .calls import Delegation
from .child.speed import ask_delegate
from .runner import Runner


def delegation(runner: Runner, path: Path) -> Delegation:
    """What the real delegate makes of this file. Raises `RunError` if it cannot prepare it."""
    return runner.call("Asking XNNPACK", 1, ask_delegate, str(path.absolute()))
