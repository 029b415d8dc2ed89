"""Finds the rules to try at an operator."""

from collections.abc import Iterable, Iterator

from ...ir.graph import Operator
from ...language.phases import Phase
from ...language.schema import Rule
from ..compiling.expressions import compile_condition
from ..compiling.program import PRECISION
from ..compiling.rule import CompiledRule
from ..frame import Context, Frame, Miss


class RuleIndex:
    """The enabled rules of one phase, by root operator. File order never decides their order."""

    def __init__(self, context: Context, phase: Phase) -> None:
        self._context, self._program, self._phase = context, context.program, phase
        in_phase = [rule for rule in self._program.rules.rules.values() if rule.phase is phase]
        self.written = [rule for rule in in_phase if _is_enabled(context, rule)]
        self._kinds = [self._program.kinds(rule) for rule in self.written]
        self._found: dict[tuple[str, str | None], list[CompiledRule]] = {}

    def at(self, operator: Operator) -> Iterable[CompiledRule]:
        if self._phase is not Phase.LOWER or self._context.explaining:
            return self._rules(operator.kind, None)
        return self._lowering(operator)

    def _lowering(self, operator: Operator) -> Iterator[CompiledRule]:
        """Spares compiling an entry at other precisions. An earlier rule may yet choose one."""
        yield from (rule for rule in self._for_precision(operator) if rule.priority > 0)
        yield from (rule for rule in self._for_precision(operator) if rule.priority <= 0)

    def _for_precision(self, operator: Operator) -> list[CompiledRule]:
        return self._rules(operator.kind, self._context.setting(PRECISION, operator))

    def _rules(self, kind: str, precision: str | None) -> list[CompiledRule]:
        if (kind, precision) not in self._found:
            program, target = self._program, self._context.target
            candidates = zip(self.written, self._kinds, strict=True)
            rules = [program.compiled(rule) for rule, kinds in candidates if kind in kinds]
            if self._phase is Phase.LOWER:
                generated = program.lowerings(kind, target, precision)
                rules += [program.compiled(rule, target) for rule in generated]
            rules.sort(key=lambda rule: (-rule.priority, rule.name))
            self._found[kind, precision] = rules
        return self._found[kind, precision]


def _is_enabled(context: Context, rule: Rule) -> bool:
    conditions = (compile_condition(context.program, code, {}) for code in rule.enabled)
    try:
        return all(condition(Frame(context)) for condition in conditions)
    except Miss:
        return False
