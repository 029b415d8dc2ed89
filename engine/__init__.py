"""A declarative graph-rewriting engine that quantizes .tflite models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DataError, ModelError, QRewriteError, RequestError, RuleError

if TYPE_CHECKING:
    from .api.apply import apply
    from .api.summary import Summary

__all__ = [
    "DataError",
    "ModelError",
    "QRewriteError",
    "RequestError",
    "RuleError",
    "Summary",
    "apply",
]

# Imported on first use: `--help` and the runtime's child process need none of them.
_HOMES = {"apply": "api.apply", "Summary": "api.summary"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
