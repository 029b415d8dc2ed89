"""What inference finds wrong, and which of it is certain."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from ...language import syntax as s
from ...language.code import Code
from ...language.printer import unparse
from ...language.source import MistakeError, Position

_MAX_QUOTED = 60


@dataclass(frozen=True, slots=True)
class Finding:
    position: Position
    message: str
    # Set for code that runs, but to no purpose. That may be meant if it serves another caller.
    idle_at: Hashable = None
    caller: Position | None = field(default=None, compare=False)


@dataclass(slots=True)
class FindingLog:
    """Those of one definition, or of one call of a function."""

    useful: set[Hashable]  # The places that serve some caller.
    found: dict[Finding, None] = field(default_factory=dict)
    # A function may test what it was given, and then the code that follows may not be for this
    # caller. Testing an operator's kind can only avoid idle code; testing a value, any fault.
    tested_operator: bool = False
    tested_value: bool = False

    def wrong(self, code: Code, node: s.Node, message: str) -> None:
        self._add(Finding(code.text.locate(node.at), message))

    def idle(self, code: Code, node: s.Node, message: str) -> None:
        self._add(Finding(code.text.locate(node.at), message, _place(code, node)))

    def serves(self, code: Code, node: s.Node) -> None:
        self.useful.add(_place(code, node))

    def through_call(self, code: Code, call: s.Call, inner: Iterable[Finding]) -> None:
        """What goes wrong in an installed function is told at the user's call of it."""
        for finding in inner:
            here, there = code.text.locate(call.at), finding.position
            if here.file.installed or not there.file.installed:
                self._add(replace(finding, caller=finding.caller or here))
            elif not finding.idle_at:
                cause = f"at {there.brief}, {finding.message}"
                self._add(Finding(here, f"`{call.name}` cannot take these arguments: {cause}"))

    def _add(self, finding: Finding) -> None:
        if not self.tested_value and not (finding.idle_at and self.tested_operator):
            self.found.setdefault(finding)


def certain(findings: Iterable[Finding], useful: set[Hashable]) -> list[MistakeError]:
    """The first finding at each place, but for idle code that serves elsewhere."""
    mistakes: dict[Position, MistakeError] = {}
    for each in findings:
        if each.idle_at not in useful:
            origin = f" (as called at {each.caller.brief})" if each.caller else ""
            mistakes.setdefault(each.position, MistakeError(each.position, each.message + origin))
    return list(mistakes.values())


def quote(node: s.Node) -> str:
    text = unparse(node)
    return f"`{text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + '...'}`"


def _place(code: Code, node: s.Node) -> Hashable:
    return code.text.position, node.at, type(node).__name__
