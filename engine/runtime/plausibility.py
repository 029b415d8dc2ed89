"""Whether a whole set of samples is on the scale that the model seems to expect."""

import numpy as np

from ..ir.graph import DEQUANTIZE, Tensor
from ..ir.model import Model
from ..numerics.format import Range
from .interface import Entry, Slot
from .normalization import stated_normalization
from .program import to_real

MISMATCH = 16  # How many times wider or narrower than a stated range the data may be.
# A trained first layer's results are of the order of 1. Past these, the pixels' scale is suspect.
LOUD, FAINT = 100.0, 0.05


def scale_doubt(model: Model, entry: Entry, slot: Slot, seen: Range) -> str | None:
    """A warning, where the model itself gives grounds for one."""
    span = f"input {slot.name!r} spans {seen.min:.4g} to {seen.max:.4g} in the data"
    peak = max(-seen.min, seen.max)
    if stated := _stated_range(model, entry, slot):
        source, (low, high) = stated
        if 1 / MISMATCH <= peak / max(-low, high, 1e-30) <= MISMATCH:
            return None
        return f"{span}, but {source} says {low:.4g} to {high:.4g}. Check how the data is scaled"
    is_image = slot.rank == 4 and slot.pattern[-1] in (1, 3)
    gain = _first_gain(slot.tensor) if is_image and seen.min >= 0 else None
    if gain and 64 < peak <= 255 and gain * peak > LOUD:
        return f"{span}, but the first layer's weights suggest 0..1 or -1..1. Check the scaling"
    if gain and 0.25 < peak <= 1 and gain * peak < FAINT:
        return f"{span}, but the first layer's weights suggest 0..255. Check the scaling"
    return None


def _stated_range(model: Model, entry: Entry, slot: Slot) -> tuple[str, Range] | None:
    if stated := stated_normalization(model, entry.graph, slot.port):
        low, high = -stated.mean / stated.std, (255 - stated.mean) / stated.std
        return "the model's metadata", Range(float(low.min()), float(high.max()))
    if slot.tensor.range:
        return "the range stored in the model", slot.tensor.range
    return None


def _first_gain(image: Tensor) -> float | None:
    """The median length of the filters that read an input, if filters are its only reader."""
    readers = list(image.readers)
    if len(readers) != 1 or len(readers[0].inputs) < 2 or not (weights := readers[0].inputs[1]):
        return None
    if weights.producer and weights.producer.kind == DEQUANTIZE:
        weights = weights.producer.inputs[0] or weights
    is_filter = len(weights.shape) == 4 and weights.shape[0] > 1
    if weights.data is None or not is_filter or weights.shape[-1] != image.shape[-1]:
        return None
    filters = to_real(weights.data.array(), weights.format, np.float64)
    return float(np.median(np.linalg.norm(filters.reshape(len(filters), -1), axis=1)))
