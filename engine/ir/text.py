"""A model as text to read and to compare: one operator a line, tensors by name.

The exact form changes whenever a value does. The other is for snapshots: it keeps three
significant digits and gives long data as its extent and a weighted sum, so that last-digit noise
does not show.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from ..numerics.dtypes import bits
from ..numerics.format import Array, Format
from .constant import Constant
from .graph import INPUT, OUTPUT, Graph, Operator, Tensor
from .model import Model, Signature
from .names import DIGEST, short_name

INLINE_VALUES = 8  # Longer constants and lists of scales are summarized.
INLINE_BYTES = 32

_PLAIN_NAME = re.compile(rf"(?!_$)[\w./;:+@-]+(?:{DIGEST}[\w/]*)?", re.ASCII)

Namer = Callable[[Tensor], str]


def render(model: Model, exact: bool = True, full_names: bool = True) -> str:
    """The whole model, ending in a newline."""
    parts = [
        _graph(graph, exact, full_names, f"graph {index}")
        for index, graph in enumerate(model.graphs)
    ]
    lines = facts(model, exact)
    return "\n".join([*parts, "\n".join(lines) + "\n"] if lines else parts)


def facts(model: Model, exact: bool = True) -> list[str]:
    """A line for each thing that a model holds beside its graphs."""
    lines = [_signature(signature) for signature in model.signatures]
    lines += [f"metadata {quote(name)} = {_bytes(data, exact)}" for name, data in model.metadata]
    attached = model.extras.get("attachments", ())
    lines += [f"file {quote(file.filename)} = {_bytes(data, exact)}" for file, data in attached]
    if model.description:
        lines.append(f"description {json.dumps(model.description)}")
    return lines


def describe(tensor: Tensor, exact: bool = True) -> str:
    """`name: type[shape]`, then the format or range, then a constant's values."""
    return _declare(tensor, exact, quote(tensor.name))


def quote(name: str) -> str:
    """A name as it is, or quoted and escaped if it could be mistaken for anything else."""
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name)


def paragraphs(
    graph: Graph, exact: bool = True, full_names: bool = True
) -> dict[Operator | None, list[str]]:
    """Each node's line, after those of the operands that it is first to use.

    Under None are the tensors that nothing uses.
    """
    names: dict[Tensor, str] = {}
    taken: Counter[str] = Counter()

    def name(tensor: Tensor) -> str:
        if tensor not in names:
            shown = tensor.name if full_names else short_name(tensor.name)
            taken[shown] += 1
            count = taken[shown]
            names[tensor] = quote(shown) + (f"#{count}" if count > 1 else "")
        return names[tensor]

    def declare(tensors: Iterable[Tensor | None], role: str) -> Iterator[str]:
        for tensor in tensors:
            if tensor and tensor not in names:
                word = "const" if tensor.data else "variable" if tensor.is_variable else role
                yield f"{word} {_declare(tensor, exact, name(tensor))}"

    found: dict[Operator | None, list[str]] = {}
    for node in [*graph.ports(INPUT), *graph.operators, *graph.ports(OUTPUT)]:
        declared = [
            *declare(node.inputs, "undefined"),
            *declare(node.intermediates, "intermediate"),
        ]
        found[node] = [*declared, _operator(node, exact, name)]
    found[None] = list(declare(graph.tensors, "unused"))
    return found


def _graph(graph: Graph, exact: bool, full_names: bool, title: str) -> str:
    heading = f"{title} {quote(graph.name)}" if graph.name else title
    return "\n  ".join(chain([heading], *paragraphs(graph, exact, full_names).values())) + "\n"


def _operator(node: Operator, exact: bool, name: Namer) -> str:
    arguments = [name(tensor) if tensor else "_" for tensor in node.inputs]
    results = ", ".join(_declare(tensor, exact, name(tensor)) for tensor in node.outputs)
    if node.kind in (INPUT, OUTPUT):
        return f"{node.kind.lower()} {results}{', '.join(arguments)}"
    arguments += [f"{key}={_option(value, exact)}" for key, value in sorted(node.options.items())]
    if node.intermediates:
        arguments.append(f"intermediates=[{', '.join(map(name, node.intermediates))}]")
    call = f"{node.kind}({', '.join(arguments)})" + (f" v{node.version}" * (node.version != 1))
    return f"{results} = {call}" if results else call


def _declare(tensor: Tensor, exact: bool, name: str) -> str:
    text = f"{name}: {tensor.dtype}[{_shape(tensor)}]"
    if tensor.format:
        text += f" {{{_format(tensor.format, exact)}}}"
    elif tensor.range:
        text += f" {{range={_real(tensor.range.min, exact)}..{_real(tensor.range.max, exact)}}}"
    if tensor.data:
        text += f" = {_data(tensor.data, exact, is_encoded=bool(tensor.format))}"
    return text


def _shape(tensor: Tensor) -> str:
    """A dynamic dimension shows its current size and a question mark."""
    dynamic = {axis for axis, size in enumerate(tensor.shape_signature or ()) if size < 0}
    return ",".join(f"{size}{'?' * (axis in dynamic)}" for axis, size in enumerate(tensor.shape))


def _format(format: Format, exact: bool) -> str:
    scale = format.scale.astype(np.float16) if format.block else format.scale
    parts = [f"scale={_parameters(scale.reshape(-1), exact)}"]
    if format.zero.any():
        parts.append(f"zero={_parameters(format.zero, exact)}")
    if format.block:
        parts.append(f"block={format.block}")
    elif format.axis is not None:
        parts.append(f"axis={format.axis}")
    return " ".join(parts)


def _parameters(values: Array, exact: bool) -> str:
    if values.size == 1:
        return _number(values.item(), exact)
    if exact and values.size <= INLINE_VALUES:
        return _list(values.tolist(), exact)
    extent = f"{_number(values.min().item(), exact)}..{_number(values.max().item(), exact)}"
    return f"<{extent} #{_digest(values.tobytes())}>" if exact else f"<{extent}>"


def _data(constant: Constant, exact: bool, is_encoded: bool) -> str:
    prefix = "sparse " * constant.is_sparse
    if constant.size <= INLINE_VALUES and bits(constant.dtype):
        values = constant.array().reshape(-1).tolist()
        if is_encoded and not exact:  # Wide integers follow the last digits of their scale.
            values = [int(float(f"{value:.3g}")) for value in values]
        return prefix + (_list(values, exact) if constant.shape else _number(values[0], exact))
    if exact or not bits(constant.dtype) or constant.dtype.startswith("complex"):
        return f"{prefix}<#{constant.digest()}>"
    low, high = constant.extent()
    digest = f" sum={_real(_weighted_sum(constant), exact)}" if low < high else ""
    return f"{prefix}<{_real(low, exact)}..{_real(high, exact)}{digest}>"


def _weighted_sum(constant: Constant) -> float:
    """A digest that, unlike a hash, moves only a little when the values do.

    The weights look random, so values that trade places show, and so do errors that cancel.
    """
    total, start = 0.0, 0
    for values in constant.map(lambda rows: rows.astype(np.float64).reshape(-1)):
        places = np.arange(start, start + values.size, dtype=np.float64)
        total += float(np.sum(values * np.cos(places**2), where=np.isfinite(values)))
        start += values.size
    return total


def _signature(signature: Signature) -> str:
    inputs, outputs = (
        ", ".join(f"{quote(name)}={port}" for name, port in ports.items())
        for ports in (signature.inputs, signature.outputs)
    )
    return f"signature {quote(signature.key)} = graph {signature.graph} ({inputs}) -> ({outputs})"


def _option(value: Any, exact: bool) -> str:
    if isinstance(value, bytes):
        return _bytes(value, exact)
    if isinstance(value, tuple | list):
        return f"[{', '.join(_option(element, exact) for element in value)}]"
    return quote(value) if isinstance(value, str) else _number(value, exact)


def _bytes(data: bytes, exact: bool) -> str:
    text = data.rstrip(b"\0").decode("latin-1")
    if text and len(data) <= INLINE_BYTES and text.isascii() and text.isprintable():
        return json.dumps(text)
    return f"<{len(data)} bytes #{_digest(data)}>" if exact else f"<{len(data)} bytes>"


def _list(values: list[Any], exact: bool) -> str:
    return f"[{', '.join(_number(value, exact) for value in values)}]"


def _number(value: Any, exact: bool) -> str:
    if isinstance(value, float | np.floating):
        return _real(float(value), exact)
    return str(value).lower()


def _real(value: float, exact: bool) -> str:
    """Exactly means the shortest text that gives the same float32."""
    if not exact:
        return f"{float(f'{value:.3g}') + 0.0:g}"
    with np.errstate(over="ignore"):
        return str(np.float32(value))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
