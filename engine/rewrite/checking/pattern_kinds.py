"""The kinds of the names that a pattern binds, and names that were not meant to bind."""

from ...language import syntax as s
from ...language.code import Code
from ..compiling.patterns import root_entries
from . import kinds as k
from .attribute_kinds import OPERATOR_KIND
from .findings import quote
from .inference import Inference
from .kinds import Kind, kind, list_of

_WORDS = ("true", "false", "none")  # In an option these are values, and bind nothing.


def bind_pattern(inference: Inference, code: Code) -> Kind:
    """Adds a clause's names to the scope, and gives the kind of its operator."""
    clause = code.clause
    assert clause.producer
    _Binder(inference, code).operand(clause, k.TENSOR)
    return kind("operator", root_entries(inference.program, code, clause.producer))


class _Binder:
    def __init__(self, inference: Inference, code: Code) -> None:
        self._inference, self._code = inference, code
        self._program, self._scope = inference.program, inference.scope

    def operand(self, operand: s.Operand, found: Kind) -> None:
        if operation := operand.producer:
            kinds = root_entries(self._program, self._code, operation)
            self._operation(operation, kinds)
            found = kind("tensor", kinds)
        name = operand.name
        is_sized_type = name in self._program.symbols and name[-1].isdigit()
        is_value = is_sized_type or name in _WORDS or name in self._program.precisions
        if is_value and name not in self._scope:
            self._wrong(operand, f"`{name}` here names any tensor; rename it, and test in `when`")
        elif operation or name not in self._scope:
            self._bind(name, list_of(found | k.NONE) if operand.variadic else found)

    def _operation(self, operation: s.Operation, kinds: frozenset[str]) -> None:
        attributes = self._inference.attributes
        self._bind(operation.kind_variable, OPERATOR_KIND)
        self._bind(operation.other_options, k.OPTIONS)
        for operand in operation.operands:
            self.operand(operand, k.TENSOR | k.NONE if operand.optional else k.TENSOR)
        for result in operation.results:
            self.operand(result, kind("tensor", kinds))
        for keyword in operation.options:
            name, value = keyword.name or "", keyword.value
            port = attributes.ports(kinds).get(name) if operation.trait else None
            if not port:
                self._option(name, value, attributes.options(kinds).get(name, k.ANY))
            elif isinstance(value, s.Operand) and value.name not in _WORDS:
                self.operand(value, port)

    def _option(self, name: str, value: s.Node, option: Kind) -> None:
        choices = {
            choice for each in option if each.name == "symbol" for choice in each.among or ()
        }
        if isinstance(value, s.Operand):
            if value.name in self._scope:
                return
            if value.name.upper() in choices:
                effect = "is no choice, so it never matches"
                if value.name not in _WORDS:
                    effect = f"binds a name, so it matches every `{name}`"
                self._wrong(value, f"`{value.name}` {effect}; write {value.name.upper()}")
            elif value.name in self._program.symbols and value.name not in _WORDS:
                fix = f"write one of {k.either(choices)}" if choices else "test it in `when`"
                self._wrong(
                    value, f"`{value.name}` binds a name, so it matches any `{name}`; {fix}"
                )
            if value.name not in _WORDS:
                return self._bind(value.name, option)
            value = s.Name(value.name, at=value.at)
        if not k.may_equal(option, self._inference.infer(self._code, value)):
            wanted = k.describe(option)
            self._wrong(value, f"`{name}` is never {quote(value)}; give {wanted}")

    def _bind(self, name: str | None, found: Kind) -> None:
        if name and name != "_":
            self._scope[name] = lambda: found

    def _wrong(self, node: s.Node, message: str) -> None:
        self._inference.findings.wrong(self._code, node, message)
