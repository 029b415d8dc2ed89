"""The functions that rules may call. Each is small and pure, and knows no operator."""

from importlib import import_module
from pkgutil import iter_modules

from .registry import BUILTINS

__all__ = ["BUILTINS"]

for _module in iter_modules(__path__):  # Each registers its functions as it is imported.
    import_module(f".{_module.name}", __name__)
