"""A tensor's quantization and sparsity tables, to the IR and back."""

from collections.abc import Callable
from math import prod

import numpy as np

from ..ir.graph import Tensor
from ..numerics.dtypes import INTEGERS
from ..numerics.format import Array, Format, Range, blockwise
from ..numerics.sparse import Compressed, Sparsity
from .faults import FileError, UnsupportedError
from .layout import Record

_BLOCKWISE, _CUSTOM = "BlockwiseQuantization", "CustomQuantization"
_INDEX_VECTORS = {"int32": "Int32Vector", "uint16": "Uint16Vector", "uint8": "Uint8Vector"}
_NO_TENSOR = -1


def read_quantization(tensor: Tensor, record: Record, tensor_at: Callable[[int], Tensor]) -> None:
    """Set the tensor's range and format. What means neither stays in its extras."""
    record = {name: value for name, value in record.items() if _is_set(value)}
    if "min" in record and "max" in record:
        tensor.range = _span(record)
        if len(record["min"]) == len(record["max"]) == 1:
            del record["min"], record["max"]
    scheme, details = record.get("details", (None, {}))
    if scheme == _BLOCKWISE:
        del record["details"]
        tensor.format = _blockwise(tensor, details, tensor_at)
    elif scheme not in (None, _CUSTOM):
        raise UnsupportedError(f"tensor {tensor.name!r} has {scheme}")
    elif tensor.dtype in INTEGERS and "scale" in record and record["scale"].any():
        tensor.format = _affine(tensor, record)
        return
    if record:
        tensor.extras["quantization"] = record


def write_quantization(tensor: Tensor, add_scales: Callable[[Tensor, Format], int]) -> Record:
    """The tensor's table. `add_scales` gives the index of a tensor that holds block scales."""
    format, kept = tensor.format, tensor.extras.get("quantization", {})
    if format is None:
        if "min" in kept and "max" in kept and _span(kept) == tensor.range:
            return dict(kept)  # One range for each channel.
        bounds = {"min": [tensor.range.min], "max": [tensor.range.max]} if tensor.range else {}
        return {name: kept[name] for name in kept if name not in ("min", "max")} | bounds
    if format.block:
        details = {"scales": add_scales(tensor, format), "zero_points": _NO_TENSOR}
        record: Record = {"details": (_BLOCKWISE, details | {"block_size": format.block})}
        axis = kept.get("quantized_dimension")
    else:
        record, axis = {"scale": format.scale, "zero_point": format.zero}, format.axis
    return record | {"quantized_dimension": axis} if axis else record


def read_sparsity(record: Record) -> Sparsity:
    def level(metadata: Record) -> int | Compressed:
        if not metadata.get("format"):
            return int(metadata.get("dense_size", 0))
        vectors = [metadata.get(name) for name in ("array_segments", "array_indices")]
        found = [vector[1]["values"] for vector in vectors if vector and vector[1]]
        if len(found) < 2:
            raise ValueError("a sparse level has no indices")
        return Compressed(*found)

    order, blocks = (
        tuple(map(int, record.get(key, ()))) for key in ("traversal_order", "block_map")
    )
    return Sparsity(order, blocks, tuple(map(level, record.get("dim_metadata", ()))))


def write_sparsity(sparsity: Sparsity) -> Record:
    def vector(values: Array) -> tuple[str, Record]:
        return _INDEX_VECTORS[values.dtype.name], {"values": values}

    def level(entry: int | Compressed) -> Record:
        if isinstance(entry, int):
            return {"dense_size": entry}
        segments, indices = map(vector, entry)
        return {"format": 1, "array_segments": segments, "array_indices": indices}

    return {
        "traversal_order": sparsity.order,
        "block_map": sparsity.block_map,
        "dim_metadata": [level(entry) for entry in sparsity.levels],
    }


def _is_set(value: object) -> bool:
    return bool(value.size if isinstance(value, np.ndarray) else value)


def _span(record: Record) -> Range:
    return Range(record["min"].min().item(), record["max"].max().item())


def _affine(tensor: Tensor, record: Record) -> Format:
    scale, zero = record["scale"], record.get("zero_point", ())
    if len(zero) != len(scale):
        if len(zero) != 1:
            counts = f"{len(scale)} scales and {len(zero)} zero points"
            raise FileError(f"tensor {tensor.name!r} has {counts}")
        zero = np.broadcast_to(zero, scale.shape)
    # Old converters gave a bias the axis of its weights.
    axis = record.get("quantized_dimension", 0) if len(tensor.shape) > 1 else 0
    return Format(tensor.dtype, scale, zero, axis if len(scale) > 1 else None)


def _blockwise(tensor: Tensor, details: Record, tensor_at: Callable[[int], Tensor]) -> Format:
    block_shape = [int(size) for size in details.get("block_shape", ())]
    *leading, block = block_shape or [details.get("block_size", 0)]
    if details.get("zero_points", 0) != _NO_TENSOR or prod(leading) != 1:
        raise UnsupportedError(f"tensor {tensor.name!r} has blocks with zero points or many rows")
    scales = tensor_at(details.get("scales", 0))
    if scales.dtype != "float16":
        raise UnsupportedError(f"tensor {tensor.name!r} has {scales.dtype} block scales")
    fits = block and scales.size * block == tensor.size > 0 and tensor.shape
    if not (fits and scales.data and tensor.data and tensor.shape[-1] % block == 0):
        raise FileError(f"the block scales of tensor {tensor.name!r} do not fit its shape")
    scale = scales.data.array().reshape(-1, tensor.shape[-1] // block)
    return blockwise(tensor.dtype, scale, block)
