"""An entry goes by its operator's kind or, for a custom operator, by its custom code."""

from collections.abc import Iterable

from ..ir.graph import CUSTOM, PORTS
from ..tflite.schema import OPERATORS
from . import syntax as s

KINDS = frozenset({*OPERATORS, *PORTS})
CUSTOM_CODE = "custom_code"


def entry_name(kind: str, code: str | None) -> str:
    """A custom code that spells a builtin gets a prefix, so that the two stay apart."""
    if kind != CUSTOM or not code:
        return kind
    return f"{CUSTOM}:{code}" if code in KINDS else code


def kind_named(name: str) -> str:
    return name if name in KINDS else CUSTOM


def stated_code(options: Iterable[s.Keyword]) -> str | None:
    """The custom code that a pattern or a template writes out."""
    for option in options:
        match option:
            case s.Keyword(name, s.Literal(str(code))) if name == CUSTOM_CODE:
                return code
    return None
