"""Functions that are written in YAML."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from inspect import Parameter, Signature
from typing import TYPE_CHECKING

from ...language import syntax as s
from ...language.ruleset import Function
from ...language.schema import Case
from ..frame import Evaluate, Frame, Miss, Value
from ..values import show
from .expressions import compile_code, compile_message, lazy, variable
from .guards import compile_guard
from .patterns import PatternCompiler
from .steps import Step, solve

if TYPE_CHECKING:
    from .program import Program


class CompiledFunction:
    """The cases compile at the first call, so that functions may call each other."""

    def __init__(self, program: Program, function: Function) -> None:
        self._program, self._function = program, function
        heading = function.heading
        call = heading.tree
        try:
            assert isinstance(call, s.Call)
            kind = Parameter.POSITIONAL_OR_KEYWORD
            required = [Parameter(getattr(each, "name", ""), kind) for each in call.arguments]
            optional = [
                Parameter(keyword.name or "", kind, default=keyword.value)
                for keyword in call.keywords
            ]
            self.name, self.signature = call.name, Signature(required + optional)
        except (AssertionError, ValueError, IndexError):
            message = "a function's heading gives its parameters, as in `name(t, axis=none)`"
            raise heading.mistake(call, message) from None
        self._parameters = tuple(self.signature.parameters)

    def call(self, caller: Frame, /, *arguments: Value, **keywords: Value) -> Value:
        frame = Frame(caller.context, caller.root)
        frame.context.step()
        if keywords or len(arguments) != len(self._parameters):
            given = self.signature.bind(*arguments, **keywords).arguments
            frame.values.update({name: value(frame) for name, value in self.defaults.items()})
            frame.values.update(given)
        else:
            frame.values.update(zip(self._parameters, arguments, strict=True))
        for steps, result in self.cases:
            frame.cache.clear()
            frame.reached = -1
            if not steps or solve(steps, frame):
                frame.matched = caller.matched
                return result(frame)
        call = f"{self.name}({', '.join(map(show, arguments))})"
        raise Miss(f"no case of {call} applies" + (frame.why and f": {frame.why}"))

    @cached_property
    def defaults(self) -> dict[str, Evaluate]:
        heading = self._function.heading
        return {
            name: compile_code(self._program, heading.becomes(parameter.default), {})
            for name, parameter in self.signature.parameters.items()
            if parameter.default is not Parameter.empty
        }

    @cached_property
    def cases(self) -> list[tuple[list[Step], Evaluate]]:
        return [self._case(case) for case in self._function.cases]

    def _case(self, case: Case) -> tuple[list[Step], Evaluate]:
        program = self._program
        patterns = PatternCompiler(program, {name: variable(name) for name in self._parameters})
        for clause in case.match:
            patterns.joined(clause)
        steps, scope = patterns.finish(), patterns.scope
        for name, code in case.let.items():
            scope = scope | {name: lazy(name, compile_code(program, code, scope))}
        for guard in case.when:
            steps += compile_guard(program, guard, scope)
        if case.value:
            return steps, compile_code(program, case.value, scope)
        assert case.skip is not None
        return steps, _skipping(compile_message(program, case.skip, scope))


def _skipping(reason: Callable[[Frame], str]) -> Evaluate:
    def skip(frame: Frame) -> Value:
        raise Miss(reason(frame), stated=True)

    return skip
