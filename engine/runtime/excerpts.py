"""Parts of one subgraph, as models of their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ..ir.edit import assemble
from ..ir.graph import Graph, Operator, Tensor
from ..ir.model import Model
from ..numerics.format import Array


def varying(graph: Graph, is_pure: Callable[[Operator], bool]) -> set[Tensor]:
    """What depends on inputs or on state. Weights that an operator merely expands do not."""
    found = set(graph.inputs)
    for operator in graph.operators:
        if not is_pure(operator) or not found.isdisjoint(operator.inputs):
            found.update(operator.outputs)
    return found


def up_to(model: Model, graph: Graph, last: Operator, outputs: Sequence[Tensor]) -> Model:
    """A model whose first subgraph is `graph`, ended at `last`. The others keep their numbers."""
    operators = graph.operators
    first = _copied(graph.inputs, operators[: operators.index(last) + 1], outputs, {})
    return replace(model, graphs=[first, *model.graphs[1:]], signatures=[], metadata=[])


def alone(model: Model, operator: Operator, operands: Mapping[Tensor, Array]) -> Model:
    """One operator, with inputs for these operands and with whatever makes the others."""
    operators = [operator]
    for each in operators:  # It grows as it is read.
        made = (tensor for tensor in each.inputs if tensor and tensor not in operands)
        operators += [tensor.producer for tensor in made if tensor.producer]
    ordered = list(dict.fromkeys(reversed(operators)))
    only = _copied(list(operands), ordered, operator.outputs, operands)
    return replace(model, graphs=[only], signatures=[], metadata=[])


def _copied(
    inputs: Sequence[Tensor],
    operators: Sequence[Operator],
    outputs: Sequence[Tensor],
    shaped_like: Mapping[Tensor, Array],
) -> Graph:
    tensors = dict.fromkeys([*inputs, *(each for op in operators for each in op.tensors())])
    twins = {
        tensor: replace(tensor, name=str(place), producer=None, readers={})
        for place, tensor in enumerate(tensors)
    }
    for tensor, values in shaped_like.items():
        twins[tensor].shape, twins[tensor].shape_signature = values.shape, None
    copies = [
        replace(
            operator,
            inputs=[each and twins[each] for each in operator.inputs],
            outputs=[twins[each] for each in operator.outputs],
            intermediates=[twins[each] for each in operator.intermediates],
        )
        for operator in operators
    ]
    graph = assemble([twins[each] for each in inputs], copies, [twins[each] for each in outputs])
    graph.edited = True
    return graph
