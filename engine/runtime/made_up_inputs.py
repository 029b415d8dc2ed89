"""Made-up inputs, so that a model is run once even when there are no samples for it."""

import numpy as np

from ..data.interface import EntryPoint, Slot
from ..ir.model import Model
from ..numerics.dtypes import byte_size
from ..numerics.format import Array
from ..tflite.schema import is_loop

MAX_ACTIVATION_BYTES = 1 << 28  # With a larger tensor, a run costs more than a check should.


def is_safe_to_try(model: Model) -> bool:
    """Whether a run on arbitrary values is sure to end soon. A loop may not end."""
    tensors = (tensor for graph in model.graphs for tensor in graph.tensors if tensor.producer)
    nodes = (node for graph in model.graphs for node in graph.nodes)
    is_huge = any(byte_size(tensor.dtype, tensor.size) > MAX_ACTIVATION_BYTES for tensor in tensors)
    return not is_huge and not any(map(is_loop, nodes))


def made_up_inputs(model: Model, interface: list[EntryPoint]) -> dict[int, list[Array]]:
    """By entry, for those that can safely be run on arbitrary values."""
    if not is_safe_to_try(model):
        return {}
    return {
        place: [_made_up(slot) for slot in entry.inputs]
        for place, entry in enumerate(interface)
        if all(slot.tensor.dtype in np.sctypeDict and not slot.is_unsized for slot in entry.inputs)
    }


def _made_up(slot: Slot) -> Array:
    """One is a valid id, length, divisor and flag, and no function's pole."""
    return np.ones(slot.tensor.shape, np.float32 if slot.is_real else slot.tensor.dtype)
