"""Compiles `when` to steps that can say on what values they failed."""

from ...language import syntax as s
from ...language.code import Code
from ...language.printer import unparse
from ..frame import Frame, Namespace, Scope
from ..values import Miss, Unmeasured, show, truth
from .expressions import compile_code
from .steps import Step


def compile_guard(program: Namespace, code: Code, scope: Scope) -> list[Step]:
    return [_conjunct(program, code.becomes(part), scope) for part in s.conjuncts(code.tree)]


def _conjunct(program: Namespace, code: Code, scope: Scope) -> Step:
    evaluate = compile_code(program, code, scope)

    def holds(frame: Frame) -> bool:
        try:
            return truth(evaluate(frame))
        except Unmeasured:
            return True
        except Miss:
            return False
        except TypeError as error:
            raise code.mistake(code.tree, str(error)) from None

    def shown(part: s.Node, frame: Frame) -> str:
        return show(compile_code(program, code.becomes(part), scope)(frame))

    def explain(frame: Frame) -> str:
        try:
            evaluate(frame)
            values = [
                f"{unparse(part)} is {shown(part, frame)}"
                for part in _telling_parts(code.tree)
                if not (isinstance(part, s.Name) and part.name in program.symbols)
            ]
        except Miss as miss:
            values = [miss.reason]
        return f"`{unparse(code.tree)}` is false" + (f": {', '.join(values)}" if values else "")

    return Step(holds, code, explain)


def _telling_parts(node: s.Node) -> list[s.Node]:
    """The parts whose values show why a condition is false."""
    match node:
        case s.Binary("or", left, right):
            return _telling_parts(left) + _telling_parts(right)
        case s.Binary("and", left, _) | s.Unary("not", left):
            return _telling_parts(left)
        case s.Binary(_, left, right):
            parts = [left, right]
        case s.Call(_, arguments):
            parts = [each.value if isinstance(each, s.Splice) else each for each in arguments]
        case _:
            parts = []
    return [part for part in parts if not isinstance(part, s.Literal | s.Sequence)]
