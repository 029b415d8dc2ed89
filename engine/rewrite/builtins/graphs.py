"""Looking at the graph, and making parts of it."""

from ...ir.graph import Graph, Operator, Tensor
from ...language.source import unknown
from .. import drafts
from ..frame import Frame, Value
from ..values import tensor
from .lists import flatten
from .registry import builtin


@builtin
def all_float(*tensors: Value) -> bool:
    """Whether every tensor that is present is float32."""
    return all(each.dtype == "float32" for each in flatten(tensors))


@builtin
def rebuild(frame: Frame, operator: Operator, /, **changes: Value) -> Value:
    """A new operator like this one, but for the ports and options named."""
    return drafts.rebuild(frame, operator, changes)


@builtin
def marked(frame: Frame, values: Value, /, **marks: Value) -> Tensor:
    """A new constant that carries these marks."""
    known = frame.context.program.marks
    for name in marks.keys() - known.keys():
        raise ValueError(unknown("mark", name, known))
    copy = drafts.fresh(tensor(values))
    if not copy.data:
        raise TypeError("only a constant can be copied with marks; use `set` on other tensors")
    copy.marks |= marks
    return copy


@builtin
def subgraph(frame: Frame, index: int) -> Graph:
    """The subgraph that an option refers to."""
    return frame.context.model.graphs[index]


@builtin
def is_entry(frame: Frame, graph: Graph) -> bool:
    """Whether users call this graph: it is the first, or has a signature."""
    model = frame.context.model
    return any(model.graphs[i] is graph for i in (0, *(each.graph for each in model.signatures)))


@builtin
def supports(frame: Frame, operator: Value, precision: str) -> bool:
    """Whether an operator, or a kind of one, has a kernel at this precision on the target."""
    kind = operator.kind if isinstance(operator, Operator) else operator
    return precision in frame.context.program.precisions_on(kind, frame.context.target)
