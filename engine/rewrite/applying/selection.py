"""Catches `select` rules that cannot mean what they say."""

from ...ir.graph import Operator
from ...language.contract import DEQUANTIZED, FLOAT, PRECISION
from ...language.phases import Phase
from ...language.schema import Rule
from ...language.source import MistakeError
from ..catalogue import is_integer
from ..compiling.rule import Assignment, CompiledRule
from ..frame import Context
from ..values import Precision, show


class Selections:
    def __init__(self, context: Context) -> None:
        self._program, self._target = context.program, context.target
        self._asked: dict[str, list[tuple[Operator, Precision]]] = {}

    def note(self, rule: CompiledRule, precisions: list[Assignment]) -> None:
        if rule.spec.phase is Phase.SELECT:
            self._asked.setdefault(rule.name, []).extend(
                (each.owner, each.value) for each in precisions if isinstance(each.owner, Operator)
            )

    def check(self, rules: list[Rule]) -> None:
        for rule in sorted(rules, key=lambda rule: rule.rule):
            if rule.optional:
                continue
            if rule.rule not in self._asked:
                raise MistakeError(
                    rule.rule.position,
                    f"`{rule.rule}` matches no operator; `qrewrite show` lists their names, "
                    "and `optional: true` allows this",
                )
            self._check_precisions(rule)

    def _check_precisions(self, rule: Rule) -> None:
        """A precision for weights may sweep over operators that have none, but not only those."""
        name_of = self._program.catalogue.name_of
        asked = [
            (operator, precision)
            for operator, precision in self._asked[rule.rule]
            if precision != FLOAT
            and not precision.fields.get(DEQUANTIZED)  # Those need no kernel of their own.
            and operator.settings[PRECISION] is precision
            and self._program.catalogue.precisions(name_of(operator))
            and any(tensor.dtype == "float32" for tensor in operator.tensors())
        ]
        lacking = [
            (operator, precision)
            for operator, precision in asked
            if precision not in self._program.precisions_on(name_of(operator), self._target)
        ]
        for operator, precision in lacking:
            if is_integer(precision) or len(lacking) == len(asked):
                has = [*self._program.precisions_on(name_of(operator), self._target), FLOAT]
                raise MistakeError(
                    rule.rule.position,
                    f"`{rule.rule}` asks for {precision}, which {name_of(operator)} "
                    f"{show(operator)} lacks; choose from {', '.join(has)}, or narrow the match",
                )
