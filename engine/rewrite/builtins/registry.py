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
    def _in_python(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def _takes_frame(self) -> bool:
        return list(self._in_python.parameters)[:1] == ["frame"]

    @cached_property
    def signature(self) -> inspect.Signature:
        """Its annotations are also what `check` knows of the kinds that it takes and gives."""
        parameters = list(self._in_python.parameters.values())
        return self._in_python.replace(parameters=parameters[self._takes_frame :])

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
