"""The state that compiled rules run in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..ir.graph import Operator
from ..ir.model import Model
from ..language.schema import Target

if TYPE_CHECKING:
    from .compiling.program import Program

Value = Any
Evaluate = Callable[["Frame"], Value]
Scope = dict[str, Evaluate]

MAX_STEPS = 500_000  # Calls, loop turns and backtracks, for one rule at one operator.


class Miss(Exception):  # noqa: N818 (not an error)
    """The rule does not apply here. A `stated` reason was written for the user to read."""

    def __init__(self, reason: str, stated: bool = False) -> None:
        self.reason, self.stated = reason, stated


class Unmeasured(Miss):
    """While planning: the answer depends on a measurement that is still to be taken."""


class RunawayError(RecursionError):
    """Too much work, where Python's own error is for too much depth."""


@dataclass(slots=True)
class Context:
    """What the rules of one run share."""

    program: Program
    model: Model
    settings: dict[str, Value] = field(default_factory=dict)
    target: Target | None = None
    settings_read: set[str] = field(default_factory=set)
    warnings: dict[str, None] = field(default_factory=dict)
    planning: bool = False
    explaining: bool = False
    steps: int = 0
    memo: dict[object, Value] = field(default_factory=dict)  # Indexes that builtins build once.

    def setting(self, name: str, operator: Operator | None = None) -> Value:
        if operator and name in operator.settings:
            return operator.settings[name]
        self.settings_read.add(name)
        return self.settings.get(name)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise RunawayError(f"it takes over {MAX_STEPS:,} steps")


class Frame:
    """The variables of one attempt at a rule, or of one call of a function."""

    __slots__ = ("cache", "context", "matched", "reached", "root", "values", "why")

    def __init__(self, context: Context, root: Operator | None = None) -> None:
        self.context, self.root = context, root
        self.values: dict[object, Value] = {}
        self.cache: dict[str, Value] = {}  # The `let` values computed so far.
        self.matched: list[Operator] = []
        self.reached, self.why = -1, ""  # The farthest step that failed, when explaining.
