"""Every definition of a set of rule files, by name."""

from dataclasses import dataclass, field
from pathlib import Path

from .code import Code
from .schema import Case, Entry, Recipe, Rule, Target
from .source import Text
from .syntax import Operand, Operation


@dataclass(frozen=True, slots=True)
class Function:
    heading: Code  # `name(parameter, other=default)`
    cases: list[Case]


@dataclass(slots=True)
class RuleSet:
    """The keys are `Text`, so each knows where it was defined."""

    rules: dict[str, Rule] = field(default_factory=dict)
    ops: dict[str, Entry] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    settings: dict[str, Code] = field(default_factory=dict)
    marks: dict[str, Code] = field(default_factory=dict)
    properties: dict[str, Code] = field(default_factory=dict)
    precisions: dict[str, dict[Text, Code]] = field(default_factory=dict)
    recipes: dict[str, Recipe] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)  # The user's own, which no output may replace.
    defaults: dict[str, Text] = field(default_factory=dict)  # Under "recipe" and "target".
    # Settings that an extending file gave anew. They outrank the recipe and the target.
    overrides: dict[str, Code] = field(default_factory=dict)
    # Names under `disable`. Those of generated rules take effect when an entry is expanded.
    disabled: dict[str, Text] = field(default_factory=dict)


def signature(entry: Entry) -> Operation:
    """An entry's operator, with its results listed even where there is only one."""
    clause = entry.op.clause
    operation = clause.producer
    assert operation
    if len(operation.kinds) != 1:
        raise entry.op.mistake(operation, "an entry is about one operator, as in `y @ OP(x)`")
    named = (Operand(clause.name, at=clause.at),) if clause.name != "_" else ()
    return Operation(
        operation.kinds,
        operands=operation.operands,
        results=operation.results or named,
        at=operation.at,
    )
