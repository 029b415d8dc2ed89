"""What outlives one operator or one subgraph: state tensors, resources and calls."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace

from ...ir.graph import PORTS, Graph, Operator, Tensor
from ...ir.model import Model
from ...numerics.format import Format
from ...tflite.schema import called_graphs
from ..drafts import fresh
from ..frame import Context, Frame
from ..values import listed, show
from .registry import builtin

_Keys = Callable[[Model, Operator], set[Hashable]]


@builtin
def padded_intermediates(operator: Operator, count: int) -> tuple[Tensor, ...]:
    """An operator's intermediates, with empty float32 ones added until there are so many."""
    places = listed(range(len(operator.intermediates), count))
    names = (f"{operator.name}/intermediate_{place}" for place in places)
    added = (Tensor(name, "float32", (0,), has_rank=True) for name in names)
    return (*operator.intermediates, *added)


@builtin
def retyped(state: Tensor, format: Format | None) -> Tensor:
    """A state tensor or an intermediate in a format or, given none, as float32."""
    if state.data or state.producer:
        raise TypeError(f"{show(state)} has values, so it needs a conversion")
    return replace(fresh(state), dtype=format.dtype if format else "float32", format=format)


@builtin
def callers(frame: Frame, graph: Graph) -> tuple[Operator, ...]:
    """The operators that run this subgraph."""
    return _filed_under(frame.context, _callees, graph)


@builtin
def namesakes(frame: Frame, operator: Operator) -> tuple[Operator, ...]:
    """The operators of this kind with these options, in every subgraph."""
    [identity] = _identity(frame.context.model, operator)
    return _filed_under(frame.context, _identity, identity)


def _filed_under(context: Context, keys: _Keys, key: Hashable) -> tuple[Operator, ...]:
    """The model is indexed once a phase, and again if an answer has been rewritten since."""
    index = context.memo.get(keys)
    if index is None or not all(operator.graph for operator in index[key]):
        index = context.memo[keys] = defaultdict[Hashable, list[Operator]](list)
        for operator in (node for graph in context.model.graphs for node in graph.nodes):
            for each in keys(context.model, operator):
                index[each].append(operator)
    return tuple(index[key])


def _callees(model: Model, operator: Operator) -> set[Hashable]:
    called = () if operator.kind in PORTS else called_graphs(operator)
    return {model.graphs[index] for index in called}


def _identity(_: Model, operator: Operator) -> set[Hashable]:
    return {(operator.kind, frozenset(operator.options.items()))}
