"""The table of builtin functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ..values import Value

F = TypeVar("F", bound=Callable[..., Value])


@dataclass
class Builtin:
    """A function whose first parameter is named `frame` is handed the caller's."""

    function: Callable[..., Value]

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def _takes_frame(self) -> bool:
        return [parameter.name for parameter in self._parameters[:1]] == ["frame"]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.Signature(self._parameters[self._takes_frame :])

    @cached_property
    def call(self) -> Callable[..., Value]:
        function = self.function
        if self._takes_frame:
            return function
        return lambda _frame, /, *arguments, **keywords: function(*arguments, **keywords)


BUILTINS: dict[str, Builtin] = {}


def builtin(function: F) -> F:
    """Offers a function to rules. A trailing underscore is not part of its name."""
    BUILTINS[function.__name__.rstrip("_")] = Builtin(function)
    return function
