"""Checks, at load, that the operators and options named in a rule exist."""

from collections.abc import Iterable

from ...language import syntax as s
from ...language.code import Code
from ...language.printer import unparse
from ...language.ruleset import signature
from ...language.source import unknown
from ...tflite.schema import option_choices
from ..catalogue import KINDS, Catalogue, arity, defaults_of


def check_kind(code: Code, node: s.Node, kind: str) -> None:
    if kind not in KINDS:
        raise code.mistake(node, unknown("operator", kind, KINDS))


def check_arity(
    catalogue: Catalogue, code: Code, node: s.Node, kind: str, least: int, most: float
) -> None:
    if entry := catalogue.entries.get(kind):
        operands = signature(entry).operands
        needed, allowed = arity(operands)
        if most < needed or least > allowed:
            usage = f"{kind}({', '.join(map(unparse, operands))})"
            raise code.mistake(node, f"wrong number of operands; the operator is {usage}")


def check_option(
    code: Code, keyword: s.Keyword, kinds: Iterable[str], others: Iterable[str] = ()
) -> None:
    """The option must belong to one of the kinds, and a symbol must be among its choices."""
    name, value = keyword.name or "", keyword.value
    known = {*others, *(option for kind in kinds for option in defaults_of(kind))}
    if name not in known:
        raise code.mistake(keyword, unknown("option", name, known))
    if isinstance(value, s.Name) and value.name[0].isupper():
        owners = [kind for kind in kinds if name in defaults_of(kind)]
        choices = {choice for kind in owners for choice in option_choices(kind, name) or ()}
        if choices and value.name not in choices:
            raise code.mistake(value, unknown(name, value.name, choices))
