"""A conversion of a constant folds to what the runtime would have computed."""

import itertools

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType

from qrewrite.tflite.reader import read
from support import flat
from support.running import quantized

ZEROS = {"int8": -7, "uint8": 200, "int16": 0, "int32": 0}
LITERT_LACKS = {("int8", "int32"), ("uint8", "int32"), ("int16", "uint8")}
PAIRS = [
    pair
    for pair in itertools.product(ZEROS, repeat=2)
    if pair not in LITERT_LACKS | {("int32", "uint8"), ("int32", "int32")}
]


@pytest.mark.parametrize("ratio", [1 / 4, 1 / 7.3, 37.5])
@pytest.mark.parametrize("source, target", PAIRS)
def test_requantizing_matches_litert(source, target, ratio):
    limits = np.iinfo(source)
    stored = np.arange(max(limits.min, -2000), min(limits.max, 2000) + 1).astype(source)
    tensors = [
        flat.tensor("x", stored.shape, source, 0.03 * ratio, ZEROS[source]),
        flat.tensor("y", stored.shape, target, 0.03, ZEROS[target]),
    ]
    live = flat.pack(flat.single("QUANTIZE", tensors))
    [wanted] = flat.run(live, stored, resolver=OpResolverType.BUILTIN_REF)
    folded = quantized(flat.pack(flat.single("QUANTIZE", tensors, {0: stored})), recipe="dynamic")
    np.testing.assert_array_equal(read(folded.model).graphs[0].outputs[0].data.array(), wanted)
