"""Finds the rules to try at an operator."""

from ..language.phases import Phase
from ..language.schema import Rule
from .expressions import compile_condition
from .frame import Context, Frame, Miss
from .rule import CompiledRule


class RuleIndex:
    """The enabled rules of one phase, by root operator. File order never decides their order."""

    def __init__(self, context: Context, phase: Phase) -> None:
        self._program, self._phase, self._target = context.program, phase, context.target
        in_phase = [rule for rule in self._program.rules.rules.values() if rule.phase is phase]
        self.written = [rule for rule in in_phase if _is_enabled(context, rule)]
        self._kinds = [self._program.kinds(rule) for rule in self.written]
        self._by_kind: dict[str, list[CompiledRule]] = {}

    def at(self, kind: str) -> list[CompiledRule]:
        if kind not in self._by_kind:
            program, target = self._program, self._target
            candidates = zip(self.written, self._kinds, strict=True)
            rules = [program.compiled(rule) for rule, kinds in candidates if kind in kinds]
            if self._phase is Phase.LOWER:
                rules += [program.compiled(r, target) for r in program.lowerings(kind, target)]
            self._by_kind[kind] = sorted(rules, key=lambda rule: (-rule.priority, rule.name))
        return self._by_kind[kind]


def _is_enabled(context: Context, rule: Rule) -> bool:
    conditions = (compile_condition(context.program, code, {}) for code in rule.enabled)
    try:
        return all(condition(Frame(context)) for condition in conditions)
    except Miss:
        return False
