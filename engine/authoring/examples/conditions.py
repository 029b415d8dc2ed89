"""Follows where a rule misses, to learn which of its conditions an example puts to the test."""

from collections.abc import Collection

from ...language.printer import unparse
from ...language.schema import Rule
from ...language.syntax import conjuncts
from ...rewrite.compiling.rule import CompiledRule
from ...rewrite.frame import Frame


def conditions(rule: Rule) -> list[str]:
    """Each item of `when`, split at `and`."""
    return [unparse(part) for guard in rule.when for part in conjuncts(guard.tree)]


def unrefuted(rule: Rule, refuted: Collection[str]) -> list[str]:
    return [condition for condition in conditions(rule) if condition not in refuted]


class Misses:
    """An observer of one rule.

    A condition is refuted where it stops the rule: the pattern matches, and those before it hold.
    """

    def __init__(self, rule: Rule) -> None:
        self._name = rule.rule
        self.reasons: dict[str, None] = {}
        self.refuted: set[str] = set()

    def fired(self, rule: CompiledRule, frame: Frame) -> None:
        pass

    def missed(self, rule: CompiledRule, frame: Frame, why: str) -> None:
        if rule.name == self._name and frame.root:
            self.reasons[f"at {frame.root.kind} {frame.root.name!r}, {why}"] = None
            if frame.stopper and why == frame.why:
                self.refuted.add(unparse(frame.stopper.tree))
