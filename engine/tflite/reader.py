"""From a .tflite file to the IR. Whatever the IR has no word for is kept in `extras`."""

import graphlib
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any, TypeVar

import numpy as np

from ..errors import ModelError
from ..ir.constant import Constant, Stored
from ..ir.edit import assemble
from ..ir.graph import CUSTOM, Graph, Operator, Tensor
from ..ir.model import Model, Signature
from ..ir.verify import InvalidModelError, verify
from ..numerics.dtypes import DTYPES, bits, byte_size
from ..numerics.format import Array
from ..numerics.packing import string_offsets
from . import faults, schema
from .attachments import read_attachments
from .decoder import Decoder
from .descriptions import note_storage
from .faults import FileError, LimitError, TooNewError, UnsupportedError
from .layout import Record, enum_names
from .on_disk import Stretch
from .quantization import read_quantization, read_sparsity
from .source import Origin, Source

T = TypeVar("T")

_NO_BYTES = np.zeros(0, np.uint8)
_DTYPES = {
    code: name.lower() for code, name in enum_names("TensorType").items() if name.lower() in DTYPES
}


def read(source: Origin) -> Model:
    """The model in a file, bytes or a bundle. Large constants are read as they are needed."""
    opened = Source(source)
    try:
        model = _Reader(opened).model()
        verify(model)
    except (FileError, InvalidModelError) as error:
        fault = error if isinstance(error, FileError) else FileError
        raise ModelError(f"{opened.name} {fault.verdict}: {error}. {fault.fix}") from None
    return model


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._decoder = source, Decoder(source.data)
        self._root = self._decoder.root("Model")
        loaded = [self._buffer(record) for record in self._root.get("buffers", ())]
        self._buffers = [source.on_disk.get(index, each) for index, each in enumerate(loaded)]
        self._codes = [_code(record) for record in self._root.get("operator_codes", ())]
        self._constants: dict[tuple[int, str, tuple[int, ...]], Constant] = {}
        self._claimed: set[int] = set()
        self._densified = 0

    def model(self) -> Model:
        root = self._root
        if (version := root.get("version", 0)) > schema.VERSION:
            raise TooNewError(f"its schema version is {version}, not {schema.VERSION}")
        if not root.get("subgraphs"):
            raise FileError("it has no subgraph")
        ports = [
            {side: _numbers(record.get(side)) for side in ("inputs", "outputs")}
            for record in root["subgraphs"]
        ]
        graphs = [self._graph(record) for record in root["subgraphs"]]
        _check_calls(graphs)
        metadata = [
            (entry.get("name", ""), self._bytes(entry.get("buffer", 0)))
            for entry in root.get("metadata", ())
            if entry.get("name") != schema.BUFFER_LOCATION
        ]
        extras = {
            "metadata_buffer": [self._bytes(i) for i in _numbers(root.get("metadata_buffer"))],
            "attachments": read_attachments(self._source, self._decoder.extent),
        }
        signatures = [self._signature(record, ports) for record in root.get("signature_defs", ())]
        return Model(graphs, signatures, metadata, root.get("description"), extras)

    def _buffer(self, record: Record) -> Array:
        if "data" not in record and record.get("offset", 0) > 1:  # LiteRT prefers inline data.
            return self._decoder.octets(record["offset"], record.get("size", 0))
        octets: Array = record.get("data", _NO_BYTES)
        return octets

    def _bytes(self, index: int) -> bytes:
        octets = _at(self._buffers, index, "buffer")
        self._decoder.charge(octets.size)
        return octets[:].tobytes()

    def _graph(self, record: Record) -> Graph:
        records = record.get("tensors", ())
        tensors = [self._tensor(entry) for entry in records]
        scales: set[Tensor] = set()

        def scales_at(index: int) -> Tensor:
            scales.add(found := _at(tensors, index, "tensor"))
            if found.data:
                self._decoder.charge(found.data.nbytes)
            return found

        for tensor, entry in zip(tensors, records, strict=True):
            if entry.get("quantization"):
                read_quantization(tensor, entry["quantization"], scales_at)
        operators = [self._operator(entry, tensors) for entry in record.get("operators", ())]
        inputs, outputs = (_pick(tensors, record.get(side)) for side in ("inputs", "outputs"))
        shown = (tensor for tensor in tensors if tensor not in scales)
        graph = assemble(inputs, operators, outputs, shown, record.get("name"))
        graph.extras = _kept(record, "debug_metadata_index")
        for tensor in graph.tensors:
            # An empty constant, such as the shape of a scalar, has no buffer to show for it.
            has_source = tensor.producer or tensor.is_variable or tensor.data
            if 0 in tensor.shape and tensor.readers and not has_source:
                tensor.data = Stored(tensor.dtype, tensor.shape, _NO_BYTES)
        return graph

    def _tensor(self, record: Record) -> Tensor:
        name, shape = record.get("name", ""), _numbers(record.get("shape"))
        dtype = _DTYPES.get(record.get("type", 0))
        if dtype is None:
            raise TooNewError(f"tensor {name!r} has the unknown type {record['type']}")
        if record.get("external_buffer"):
            raise UnsupportedError(f"the data of tensor {name!r} is in an external buffer")
        tensor = Tensor(
            name,
            dtype,
            shape,
            shape_signature=_numbers(record.get("shape_signature")) or None,
            has_rank=record.get("has_rank", False),
            is_variable=record.get("is_variable", False),
            extras=_kept(record, "variant_tensors"),
        )
        _check_shape(tensor)
        # LiteRT never looks in buffer 0. A sparse tensor of zeros stores nothing.
        index, sparse = record.get("buffer", 0), record.get("sparsity")
        if (index and _at(self._buffers, index, "buffer").size and tensor.size) or sparse:
            try:
                tensor.data = self._constant(tensor, index, sparse)
            except ValueError as error:
                raise FileError(f"tensor {name!r} is unreadable, as {error}") from None
        return tensor

    def _constant(self, tensor: Tensor, index: int, sparse: Record | None) -> Constant:
        dtype, shape, count = tensor.dtype, tensor.shape, tensor.size
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape {list(shape)} is negative")
        key = index, dtype, shape
        if not sparse and key in self._constants:
            return self._constants[key]
        octets = self._buffers[index] if index else _NO_BYTES
        if index in self._claimed:  # Each further view of a buffer is encoded on its own.
            self._decoder.charge(octets.size)
        self._claimed.add(index)
        sparsity = read_sparsity(sparse) if sparse else None
        if sparsity:
            self._densified += byte_size(dtype, count)
            if self._densified > faults.MAX_DENSIFIED_BYTES:
                limit = faults.MAX_DENSIFIED_BYTES >> 30
                raise LimitError(f"its sparse tensors expand to over {limit} GiB")
            count = sparsity.count(shape)
        if bits(dtype):
            size = byte_size(dtype, count)
            if octets.size < size:
                raise ValueError(f"it has {octets.size:,} bytes where its shape needs {size:,}")
            octets = replace(octets, size=size) if isinstance(octets, Stretch) else octets[:size]
        elif dtype != "string" or sparsity or string_offsets(octets[:]).size != count + 1:
            raise ValueError(f"its data is not {count} of {dtype}")
        origin = self._source, index, octets.size
        constant = Stored(dtype, shape, octets, sparsity, origin)
        return constant if sparsity else self._constants.setdefault(key, constant)

    def _operator(self, record: Record, tensors: list[Tensor]) -> Operator:
        kind, custom_code, version = _at(
            self._codes, record.get("opcode_index", 0), "operator code"
        )
        extras = _kept(record, *schema.KEPT_OPERATOR_FIELDS)
        custom = record.get("custom_options", _NO_BYTES)
        start = record.get("large_custom_options_offset", 0)
        if "custom_options" not in record and start > 1:
            custom = self._decoder.octets(start, record.get("large_custom_options_size", 0))

        options: dict[str, Any] = {}
        if kind == CUSTOM:
            options = {"custom_code": custom_code, "custom_options": custom.tobytes()}
            options = {name: value for name, value in options.items() if value}
        elif custom.size:
            extras["custom_options"] = custom.tobytes()
        if home := schema.options_table(kind):
            field, table = home
            if field in extras and extras[field][0] == table:
                options = schema.decode_options(kind, extras.pop(field)[1])
            else:
                extras[schema.NO_TABLE] = True

        inputs = _numbers(record.get("inputs"))
        operator = Operator(
            kind,
            [None if index == -1 else _at(tensors, index, "tensor") for index in inputs],
            _pick(tensors, record.get("outputs")),
            options,
            _pick(tensors, record.get("intermediates")),
            version,
            extras,
        )
        return note_storage(operator)

    def _signature(self, record: Record, ports: list[dict[str, tuple[int, ...]]]) -> Signature:
        key, index = record.get("signature_key", ""), record.get("subgraph_index", 0)

        def numbered(side: str) -> dict[str, int]:
            tensors = _at(ports, index, "subgraph")[side]
            self._decoder.charge(len(tensors))
            free: dict[int, list[int]] = {}
            for port in reversed(range(len(tensors))):
                free.setdefault(tensors[port], []).append(port)
            names = {}
            for entry in record.get(side, ()):
                name, found = entry.get("name", ""), free.get(entry.get("tensor_index", 0))
                if not found:
                    raise FileError(f"{name!r} of signature {key!r} is not among the {side}")
                # Where one tensor fills several ports, each name gets its own while they last.
                names[name] = found.pop() if len(found) > 1 else found[0]
            return names

        return Signature(key, index, numbered("inputs"), numbered("outputs"))


def _code(record: Record) -> tuple[str, str, int]:
    number = max(record.get("builtin_code", 0), record.get("deprecated_builtin_code", 0))
    kind = enum_names("BuiltinOperator").get(number)
    if kind is None:
        raise TooNewError(f"it uses the unknown builtin operator {number}")
    return kind, record.get("custom_code", ""), record.get("version", 1)


def _check_shape(tensor: Tensor) -> None:
    name, shape = tensor.name, tensor.shape
    if len(shape) > faults.MAX_RANK:
        raise LimitError(f"tensor {name!r} has over {faults.MAX_RANK} dimensions")
    # An empty dimension must not hide the others, which numpy still multiplies.
    if abs(prod(filter(None, shape))) * max(bits(tensor.dtype), 1) > 8 * faults.MAX_TENSOR_BYTES:
        limit = faults.MAX_TENSOR_BYTES >> 30
        raise LimitError(f"tensor {name!r} of shape {list(shape)} would take over {limit} GiB")


def _check_calls(graphs: list[Graph]) -> None:
    """Operators must call subgraphs that exist, and no subgraph may end up calling itself."""
    calls: dict[int, set[int]] = {index: set() for index in range(len(graphs))}
    for index, graph in enumerate(graphs):
        for node in graph.nodes:
            for callee in schema.called_graphs(node):
                _at(graphs, callee, "subgraph")
                calls[index].add(callee)
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        raise FileError(f"subgraph {error.args[1][0]} calls itself, in a cycle") from None


def _at(items: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(items):
        raise FileError(f"it refers to {what} {index}, but has only {len(items)}")
    return items[index]


def _pick(tensors: list[Tensor], indices: Array | None) -> list[Tensor]:
    return [_at(tensors, index, "tensor") for index in _numbers(indices)]


def _numbers(vector: Array | None) -> tuple[int, ...]:
    return () if vector is None else tuple(vector.tolist())


def _kept(record: Record, *names: str) -> Record:
    return {name: record[name] for name in names if record.get(name) is not None}
