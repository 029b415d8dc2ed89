"""The invariants of a model: true edges, a valid order, and formats and data that fit."""

from math import inf, prod

from ..errors import ModelError
from ..numerics.dtypes import DTYPES, INTEGERS, limits
from ..numerics.format import Array, Format
from .graph import INPUT, OUTPUT, Graph, Operator, Tensor
from .model import Model

_FLOAT16_OVERFLOW = 65520  # Block scales are stored as float16.


class InvalidModelError(ModelError):
    """A broken invariant. The message is a clause, for a caller that knows who broke it."""


def verify(model: Model) -> None:
    """Raise InvalidModelError at the first broken invariant."""
    ports = [_verify_graph(graph) for graph in model.graphs]
    for signature in model.signatures:
        if not 0 <= signature.graph < len(ports):
            raise InvalidModelError(f"signature {signature.key!r} names a missing subgraph")
        for named, count in zip(
            (signature.inputs, signature.outputs), ports[signature.graph], strict=True
        ):
            if not all(0 <= port < count for port in named.values()):
                raise InvalidModelError(f"signature {signature.key!r} names a missing port")


def _verify_graph(graph: Graph) -> tuple[int, int]:
    """Check a graph, and count its inputs and outputs."""
    done: set[Operator] = set()
    readers: dict[Tensor, set[Operator]] = {tensor: set() for tensor in graph.tensors}
    for node in graph.nodes:
        if problem := _operator_problem(node, graph, done):
            rule = f" (built by rule {node.rule})" if node.rule else ""
            raise InvalidModelError(f"{node.kind} {node.name!r}{rule} {problem}")
        done.add(node)
        for tensor in filter(None, node.inputs):
            readers[tensor].add(node)
    made = {tensor for node in graph.nodes for tensor in node.outputs}
    for tensor in graph.tensors:
        if tensor.readers.keys() != readers[tensor]:
            problem = "has a wrong list of readers"
        elif tensor.producer and tensor not in made:
            problem = "names a producer that does not make it"
        else:
            problem = _tensor_problem(tensor)
        if problem:
            raise InvalidModelError(f"tensor {tensor.name!r} {problem}")
    return _count_ports(graph, INPUT), _count_ports(graph, OUTPUT)


def _count_ports(graph: Graph, kind: str) -> int:
    indices = [port.options.get("index", 0) for port in graph.ports(kind)]
    if indices != list(range(len(indices))):
        raise InvalidModelError(f"the {kind} ports are numbered {indices}")
    return len(indices)


def _operator_problem(node: Operator, graph: Graph, done: set[Operator]) -> str | None:
    if node.graph is not graph:
        return "belongs to another graph"
    for tensor in node.tensors():
        if tensor not in graph.tensors:
            return f"uses {tensor.name!r}, which is not in its graph"
    for tensor in node.outputs:
        if tensor.producer is not node:
            return f"is not the only producer of {tensor.name!r}"
        if tensor.data and node.kind != INPUT:
            return f"writes to the constant {tensor.name!r}"
    if len(set(node.outputs)) < len(node.outputs):
        return "lists a result twice"
    for tensor in filter(None, node.inputs):
        if tensor.producer and tensor.producer not in done:
            return f"reads {tensor.name!r} before it is made, in a cycle or out of order"
    return None


def _tensor_problem(tensor: Tensor) -> str | None:
    dtype, shape, data = tensor.dtype, tensor.shape, tensor.data
    if dtype not in DTYPES:
        return f"has the unknown type {dtype!r}"
    if shape and min(shape) < 0 and (tensor.producer or tensor.readers):
        return f"has the negative shape {list(shape)}"
    if data and (data.dtype, data.shape) != (dtype, shape):
        return f"is {dtype}{list(shape)} but holds {data.dtype}{list(data.shape)}"
    if data and tensor.is_variable:
        return "is a variable but holds constant data"
    if tensor.format is None:
        return None
    if tensor.format.dtype != dtype or dtype not in INTEGERS:
        return f"is {dtype} but has a format for {tensor.format.dtype}"
    return _layout_problem(tensor.format, shape) or _value_problem(tensor.format, bool(data))


def _layout_problem(format: Format, shape: tuple[int, ...]) -> str | None:
    count, axis, block = format.scale.size, format.axis, format.block
    if block is not None:
        fits = block > 0 and shape and shape[-1] % block == 0 and count * block == prod(shape)
        return None if fits else f"has {count} blocks of {block} for the shape {list(shape)}"
    if format.zero.size != count:
        return f"has {count} scales and {format.zero.size} zero points"
    if axis is None:
        return None if count == 1 else f"has {count} scales and no axis"
    if not 0 <= axis < len(shape) or shape[axis] != count:
        return f"has {count} scales along axis {axis} of the shape {list(shape)}"
    return None


def _value_problem(format: Format, is_constant: bool) -> str | None:
    least, greatest = _extremes(format.scale)
    # Other quantizers give a scale of 0 to a channel or block of zeros, and runtimes accept it.
    if not (least > 0 or (least == 0 and is_constant and format.scale.size > 1)):
        return f"has the scale {least:g}, which is not positive"
    if not greatest < (_FLOAT16_OVERFLOW if format.block else inf):
        return f"has the scale {greatest:g}, which is not finite when stored"
    low, high = (0, 0) if format.block else limits(format.dtype)
    for zero in _extremes(format.zero):
        if not low <= zero <= high:
            return f"has the zero point {zero}, outside [{low}, {high}]"
    return None


def _extremes(values: Array) -> tuple[float, float]:
    if values.size == 1:
        return values.item(), values.item()
    return values.min().item(), values.max().item()
