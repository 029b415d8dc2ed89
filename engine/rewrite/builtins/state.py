"""What outlives one operator or one subgraph: state tensors, resources and calls."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ...ir.graph import Graph, Operator, Tensor
from ...numerics.format import Format
from ...tflite.schema import called_graphs
from ..drafts import fresh
from ..frame import Frame
from ..values import show
from .registry import builtin


@builtin
def scratch(name: str) -> Tensor:
    """An empty float32 tensor, for an operator's `intermediates`."""
    return Tensor(name, "float32", (0,), has_rank=True)


@builtin
def retyped(state: Tensor, format: Format | None) -> Tensor:
    """A state tensor or an intermediate in a format or, given none, as float32."""
    if state.data or state.producer:
        raise TypeError(f"{show(state)} has values, so it needs a conversion")
    return replace(fresh(state), dtype=format.dtype if format else "float32", format=format)


@builtin
def call_count(frame: Frame, graph: Graph) -> int:
    """How many operators run this subgraph."""
    graphs = frame.context.model.graphs
    return Counter(graphs[i] for op in _operators(frame) for i in set(called_graphs(op)))[graph]


@builtin
def namesakes(frame: Frame, operator: Operator) -> tuple[Operator, ...]:
    """The operators of this kind with these options, in every subgraph."""
    groups = defaultdict[Hashable, list[Operator]](list)
    for each in _operators(frame):
        groups[_identity(each)].append(each)
    return tuple(groups[_identity(operator)])


def _operators(frame: Frame) -> Iterator[Operator]:
    return (operator for graph in frame.context.model.graphs for operator in graph.nodes)


def _identity(operator: Operator) -> Hashable:
    return operator.kind, frozenset(operator.options.items())
