"""The recipes that compress weights, on a small language model's parts."""

import numpy as np
import pytest

from qrewrite.rewrite.checking.loading import load_program
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support.applying import applied
from support.examples import example, runner
from support.rewriting import write
from support.running import operators, quantized, sqnr, stream

TABLE = 512 * 64


@pytest.fixture(scope="module")
def tied():
    return example(
        "FULLY_CONNECTED(hidden, table)",
        table="random([512, 64])",
        rows="EMBEDDING_LOOKUP(input([8], 0, 511, int32), table)",
        hidden="FULLY_CONNECTED(rows, random([64, 64], -0.2, 0.2))",
    )


@pytest.mark.parametrize(
    ("recipe", "bits", "least"),
    [("float16", 16, 60), ("weight-only", 8, 40), ("dynamic", 8, 38), ("int4", 4.5, 18)],
)
def test_a_tied_table_is_stored_once(tied, recipe, bits, least):
    result = quantized(tied.content, recipe=recipe).model
    assert len(result) < 1.5 * TABLE * bits / 8 + 12_000
    assert sqnr(tied.content, result, tied.data) > least


def test_int4_uses_all_sixteen_levels(tied):
    table = operators(quantized(tied.content, recipe="int4").model)[0].inputs[1]
    assert np.unique(table.data.array()).tolist() == list(range(-8, 8))


def test_int4_gains_from_data():
    built = example("FULLY_CONNECTED(input([32, 64], 0.5, 1), random([16, 64]))")
    blind, informed = (quantized(built.content, data, "int4").model for data in (None, built.data))
    assert sqnr(built.content, informed, built.data) > sqnr(built.content, blind, built.data) + 3


def test_bits_and_blocks_can_be_set_by_name(tied, tmp_path):
    text = """
    extends: builtin
    rules:
      - rule: a
        phase: select
        match: layer()
        when: root.name == "hidden"
        set: {root.weight_bits: 8}
      - {rule: b, phase: select, match: weighted(), set: {root.block_size: 64}}
    """
    summary = applied(runner(), tied.content, load_program(write(tmp_path, text)), recipe="int4")
    weights = [op.inputs[1] for op in operators(summary.model)]
    formats = [(each.dtype, each.format.block) for each in weights]
    assert formats == [("int4", 64), ("int8", None), ("int4", 64)]


def test_a_shape_that_the_kernel_would_misread_falls_back_with_its_reason():
    built = example("FULLY_CONNECTED(input([3, 64]), random([2, 64]))")
    [departure] = quantized(built.content, recipe="int4").departures
    assert departure.precision == "int8 weights" and "4 rows" in departure.reason


def test_a_model_past_the_flatbuffer_limit_is_read_and_written_by_offset(tied, monkeypatch):
    original = to_bytes(read(tied.content), force_offsets=True)
    small = quantized(original, recipe="dynamic").model
    monkeypatch.setattr("qrewrite.tflite.writer.MAX_FLATBUFFER_BYTES", 20_000)
    large = quantized(original, recipe="dynamic").model
    assert b"buffer_location" in large and b"buffer_location" not in small
    results = [stream(each, tied.data) for each in (small, large)]
    np.testing.assert_array_equal(*results)
