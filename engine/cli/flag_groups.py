"""Lets commands share a group of flags, which a dataclass declares once."""

from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of each parameter that is a dataclass. The command gets it whole."""

    @wraps(command)
    def flat(**values: Any) -> None:
        _call(command, values)

    flags = list(_flags(command))
    vars(flat)["__signature__"] = Signature(flags)
    flat.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return flat


def _flags(function: Callable[..., Any]) -> Iterator[Parameter]:
    for parameter in signature(function).parameters.values():
        if group := _group(parameter):
            yield from _flags(group)
        else:
            yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def _call(function: Callable[..., Any], values: dict[str, Any]) -> Any:
    arguments = {
        name: _call(group, values) if (group := _group(parameter)) else values[name]
        for name, parameter in signature(function).parameters.items()
    }
    return function(**arguments)


def _group(parameter: Parameter) -> type | None:
    annotation = parameter.annotation
    return annotation if isinstance(annotation, type) and is_dataclass(annotation) else None
