"""Whether a whole set of samples is on the scale that the model seems to expect."""

import numpy as np

from ..ir.constant import decoded
from ..ir.graph import Operator, Tensor
from ..ir.model import Model
from ..numerics.format import Range
from .interface import EntryPoint, Slot
from .normalization import stated_normalization

MISMATCH = 16  # How many times wider or narrower than a stated range the data may be.
# A trained first layer's results are of the order of 1. Past these, the pixels' scale is suspect.
LOUD, FAINT = 100.0, 0.05
FILTERS = 64  # How many of the first layer's are looked at.


def scale_doubt(model: Model, entry: EntryPoint, slot: Slot, seen: Range) -> str | None:
    """A warning, where the model itself gives grounds for one."""
    span = f"input {slot.name!r} spans {seen.min:.4g} to {seen.max:.4g} in the data"
    peak = max(-seen.min, seen.max)
    if stated := _stated_range(model, entry, slot):
        source, (low, high) = stated
        if 1 / MISMATCH <= peak / max(-low, high, 1e-30) <= MISMATCH:
            return None
        return f"{span}, but {source} says {low:.4g} to {high:.4g}. Check how the data is scaled"
    # Only pixels have customary scales. In colour they are known by shape, else by their range.
    is_colour = slot.rank == 4 and 3 in (slot.pattern[1], slot.pattern[3])
    is_grey = seen.min >= 0 and (200 < peak <= 255 or (slot.rank == 4 and slot.pattern[3] == 1))
    gain = _first_gain(slot.tensor) if is_colour or is_grey else None
    if gain and peak > 64 and gain * peak > LOUD and (is_colour or peak <= 255):
        expected = "0..1 or -1..1"
    elif gain and peak <= 1 and gain * peak < FAINT and (is_colour or peak > 0.25):
        expected = "0..255" if gain < FAINT else "0..1 or -1..1"
    else:
        return None
    return f"{span}, but the first layer's weights suggest {expected}. Check the scaling"


def _stated_range(model: Model, entry: EntryPoint, slot: Slot) -> tuple[str, Range] | None:
    if stated := stated_normalization(model, entry.graph, slot.port):
        low, high = -stated.mean / stated.std, (255 - stated.mean) / stated.std
        return "the model's metadata", Range(float(low.min()), float(high.max()))
    if slot.tensor.range:
        return "the range stored in the model", slot.tensor.range
    return None


def _first_gain(image: Tensor) -> float | None:
    """The median length of the filters that are the first to compute anything from an input."""
    while (reader := _sole_reader(image)) and _only_rearranges(reader):
        image = reader.outputs[0]
    weights = _stored(reader.inputs[1]) if reader and len(reader.inputs) > 1 else None
    if not (weights and weights.data and weights.size and len(weights.shape) in (2, 4)):
        return None
    is_filter = weights.shape[0] > 1 and weights.shape[-1:] == image.shape[-1:]
    if not is_filter or not (weights.format or weights.dtype in ("float32", "float16")):
        return None
    with np.errstate(all="ignore"):
        filters = decoded(weights.data, weights.format).rows(0, FILTERS).astype(np.float64)
        return float(np.median(np.linalg.norm(filters.reshape(len(filters), -1), axis=1)))


def _sole_reader(tensor: Tensor) -> Operator | None:
    return next(iter(tensor.readers)) if len(tensor.readers) == 1 else None


def _only_rearranges(operator: Operator) -> bool:
    """Padding, reshaping and the like: its other operands are sizes, and it drops no values."""
    source, *others = operator.inputs
    if not (source and others and len(operator.outputs) == 1):
        return False
    are_sizes = all(other and other.dtype == "int32" and not other.format for other in others)
    return are_sizes and operator.outputs[0].size >= source.size


def _stored(tensor: Tensor | None) -> Tensor | None:
    """The constant behind weights that are unpacked when the model loads."""
    while tensor and tensor.producer and len(tensor.producer.inputs) == 1:
        tensor = tensor.producer.inputs[0]
    return tensor
