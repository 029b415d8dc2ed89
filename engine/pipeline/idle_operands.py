"""Drops the constants that a call hands to subgraphs which no longer read them."""

from collections import Counter

from ..ir.edit import Editor
from ..ir.graph import CONVERSIONS, INPUT, OUTPUT, Graph, Operator
from ..ir.model import Model
from ..tflite.schema import called_graphs, decomposition, is_loop
from .computation import as_stored

_LEAST_SIZE = 256  # A smaller constant is not worth a change to the subgraphs' inputs.


def drop_idle_operands(model: Model) -> None:
    calls = [op for graph in model.graphs for op in graph.operators if called_graphs(op)]
    uses = Counter(index for call in calls for index in called_graphs(call))
    uses.update(model.public_graphs())
    for call in calls:
        callees = [model.graphs[index] for index in called_graphs(call)]
        is_private = all(uses[index] == 1 for index in called_graphs(call))
        # A delegate may run a composite without its subgraph.
        if is_private and decomposition(call) is None and any(each.edited for each in callees):
            for number in reversed(range(len(callees[0].inputs))):
                if _is_idle(call, callees, number):
                    _drop(call, callees, number)


def _slot(call: Operator, callees: list[Graph], number: int) -> int:
    """The subgraphs receive the last operands. One that chooses a branch comes before them."""
    return len(call.inputs) - len(callees[0].inputs) + number


def _is_idle(call: Operator, callees: list[Graph], number: int) -> bool:
    if len({len(each.inputs) for each in callees}) > 1 or _slot(call, callees, 0) < 0:
        return False
    operand = call.inputs[_slot(call, callees, number)]
    if not operand or not as_stored(operand).data or operand.size < _LEAST_SIZE:
        return False
    readers = [reader for graph in callees for reader in graph.inputs[number].readers]
    if not is_loop(call):
        return not readers
    # A loop's body hands it on to the next turn, and at last to a result that nothing may read.
    is_handed_on = [(op.kind, op.options.get("index", 0)) for op in readers] == [(OUTPUT, number)]
    return is_handed_on and not call.outputs[number].readers


def _drop(call: Operator, callees: list[Graph], number: int) -> None:
    assert call.graph
    editor = Editor(call.graph, is_pure=lambda operator: operator.kind in CONVERSIONS)
    editor.drop_operand(call, _slot(call, callees, number))
    if is_loop(call):
        editor.drop_result(call, number)
    editor.collect()
    for graph in callees:
        if graph.inputs[number].readers:
            Editor(graph).drop_port(OUTPUT, number)
        Editor(graph).drop_port(INPUT, number)
