"""The default keeps a result on XNNPACK, unless the flags speak of integer hardware."""

from functools import cache

import pytest

from support.applying import applied
from support.examples import example, runner

CONVOLUTION = "CONV_2D({}, random([32, 3, 3, 32], -0.1, 0.1), random([32]), stride_h=1, stride_w=1)"
DENSE = "FULLY_CONNECTED({}, random([256, 256], -0.1, 0.1), random([256]))"


@cache
def with_prelu():
    return example(
        CONVOLUTION.format("PRELU(first, random([32], 0, 0.5))"),
        first=CONVOLUTION.format("input([1, 8, 8, 32])"),
    )


@cache
def with_gelu():
    return example(DENSE.format("GELU(first)"), first=DENSE.format("input([16, 256])"))


def summary_of(built, **request):
    return applied(runner(), built.content, data=built.data, **request)


@pytest.mark.parametrize("recipe", [None, "int8", "dynamic"])
def test_xnnpack_takes_the_whole_result(recipe):
    summary = summary_of(with_prelu(), recipe=recipe)
    assert (summary.declined, summary.partitions) == ({}, 1)
    assert summary.bytes_after < 0.35 * summary.bytes_before


def test_layers_between_float_operators_get_scales_at_run_time():
    summary = summary_of(with_gelu())
    assert (summary.recipe, summary.run_time_layers) == ("int8", 2)
    assert any("--recipe int8" in note for note in summary.notes)


@pytest.mark.parametrize(
    "flags",
    [{"recipe": "int8"}, {"allow_float": False}, {"output_type": "int8"}, {"target": "ethos-u"}],
    ids=str,
)
def test_integer_hardware_keeps_fixed_scales(flags):
    summary = summary_of(with_gelu(), **flags)
    assert summary.run_time_layers == 0
    assert "int8 weights" not in summary.operators


def test_without_float_a_declined_operator_stays_int8():
    summary = summary_of(with_prelu(), allow_float=False)
    assert (summary.operators, summary.declined) == ({"int8": 3, "conversion": 2}, {"PRELU": 1})


def test_without_data_a_depthwise_layer_stays_on_xnnpack():
    built = example(
        "DEPTHWISE_CONV_2D(input([1, 8, 8, 32]), random([1, 3, 3, 32]), random([32]), "
        "stride_h=1, stride_w=1, depth_multiplier=1)"
    )
    summary = applied(runner(), built.content)
    assert (summary.declined, summary.operators["int8 weights"]) == ({}, 1)
