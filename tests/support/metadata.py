"""The part of TFLITE_METADATA that qrewrite reads."""

import flatbuffers
import numpy as np


def metadata(mean, std):
    """TFLITE_METADATA that gives the first input this normalization."""
    builder = flatbuffers.Builder()

    def table(offsets, kind=0):
        builder.StartObject(8)
        builder.PrependUint8Slot(0, kind, 0)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    numbers = [builder.CreateNumpyVector(np.float32(values)) for values in (mean, std)]
    inner = table({1: table(dict(enumerate(numbers)))}, kind=1)
    for slot in 4, 2, 3:  # The unit of a tensor, of a subgraph, of the model.
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(inner)
        inner = table({slot: builder.EndVector()})
    builder.Finish(inner, b"M001")
    return bytes(builder.Output())
