"""Compares two patterns. Where it cannot tell, its answer is no."""

from ...ir.graph import PORTS
from ...language import syntax as s
from ..catalogue import KINDS, arity, defaults_of
from ..compiling.program import Program

_ANY = s.Operand(optional=True)


class PatternComparer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.names: dict[str, str] = {}  # What the narrow pattern calls the wide one's variables.

    def covers(self, wide: s.Operand, narrow: s.Operand) -> bool:
        """Whether `wide` matches all that `narrow` does."""
        if (narrow.optional and not wide.optional) or (wide.const and not narrow.const):
            return False
        if wide.literal and wide.literal != narrow.literal:
            return False
        if wide.name != "_":
            if wide.name in self.names and narrow.name != self.names[wide.name]:
                return False
            self.names[wide.name] = "?" if narrow.name == "_" else narrow.name
        if not wide.producer:
            return True
        return bool(narrow.producer and self._covers_operation(wide.producer, narrow.producer))

    def meet(self, one: s.Operand, other: s.Operand) -> bool:
        """Whether some graph matches both."""
        if one.literal and other.literal:
            return one.literal == other.literal
        if not one.producer or not other.producer:
            return not ((one.const and other.producer) or (other.const and one.producer))
        a, b = one.producer, other.producer
        if a.trait != b.trait:
            return self.covers(one, other) or PatternComparer(self._program).covers(other, one)
        (a_least, a_most), (b_least, b_most) = arity(a.operands), arity(b.operands)
        if a.pick != b.pick or a_least > b_most or b_least > a_most:
            return False
        pairs = zip(_leading(a), _leading(b), strict=False)
        return any(_options_meet(a, b, kind) for kind in self._kinds(a) & self._kinds(b)) and all(
            self.meet(*pair) for pair in pairs
        )

    def _kinds(self, operation: s.Operation) -> frozenset[str]:
        if operation.trait:
            return self._program.catalogue.with_property(operation.trait)
        return frozenset(operation.kinds) or KINDS - PORTS

    def _covers_operation(self, wide: s.Operation, narrow: s.Operation) -> bool:
        kinds = self._kinds(narrow)
        if wide.trait not in (None, narrow.trait) or not kinds <= self._kinds(wide):
            return False
        if wide.pick != narrow.pick or not all(_options_cover(wide, narrow, k) for k in kinds):
            return False
        if wide.results and not self._covers_list(wide.results, narrow.results):
            return False
        if narrow.trait and not narrow.operands:
            return not _leading(wide)
        return bool(wide.trait and not wide.operands) or self._covers_list(
            wide.operands, narrow.operands
        )

    def _covers_list(self, wide: tuple[s.Operand, ...], narrow: tuple[s.Operand, ...]) -> bool:
        (least, most), (narrow_least, narrow_most) = arity(wide), arity(narrow)
        if narrow_least < least or narrow_most > most or any(w.variadic for w in wide[:-1]):
            return False
        pairs = zip(wide, (*narrow, *[_ANY] * len(wide)), strict=False)
        return all((w.variadic or not n.variadic) and self.covers(w, n) for w, n in pairs)


def _leading(operation: s.Operation) -> list[s.Operand]:
    """The operands before any `*`."""
    stars = [place for place, operand in enumerate(operation.operands) if operand.variadic]
    return list(operation.operands[: min(stars, default=None)])


def _required(operation: s.Operation, kind: str) -> dict[str, object]:
    """The value that the pattern asks of each option, or of each port that it names."""
    is_open = operation.other_options or operation.trait
    required: dict[str, object] = {} if is_open else dict(defaults_of(kind))
    for keyword in operation.options:
        name = keyword.name or ""
        match keyword.value:
            case s.Operand("true" | "false" as word):
                required[name] = word == "true"
            case s.Operand() if name in defaults_of(kind):
                required.pop(name, None)
            case s.Literal(value) | s.Name(value):
                required[name] = value
            case tree:
                required[name] = tree
    return required


def _options_cover(wide: s.Operation, narrow: s.Operation, kind: str) -> bool:
    asked = _required(narrow, kind)
    return all(name in asked and asked[name] == v for name, v in _required(wide, kind).items())


def _options_meet(one: s.Operation, other: s.Operation, kind: str) -> bool:
    asked = _required(other, kind)
    return all(asked.get(name, value) == value for name, value in _required(one, kind).items())
