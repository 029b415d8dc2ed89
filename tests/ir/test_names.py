import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qrewrite.ir.names import LONGEST, short_name
from qrewrite.ir.text import quote

BLOCK = "app.Wrapper/zoo.nets.Speller_net/zoo.nets.Stack_stack/zoo.nets.Block_7"
QUERY = f"{BLOCK}/zoo.nets.Attention_attention/torch.nn.modules.linear.Linear_query_proj;"


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        (QUERY, "7/attn/query_proj"),
        (f"{QUERY};{BLOCK};3", "7/attn/query_proj"),
        (f"{BLOCK}/zoo.Mixer_all_channel_mixer/zoo.Gate_gate/zoo.Act_squash;", "7/gate/squash"),
        ("app.Wrapper/torch.nn.modules.linear.Linear_head;1", "head"),
        ("tagger/relu_4/Relu;tagger/norm_4/add;tagger/conv_4/convolution", "relu_4/Relu"),
        ("tagger/projection_12/BiasAdd/ReadVariableOp/resource", "projection_12/BiasAdd"),
        ("tagger/layer_normalization_3/moments/mean_1", "layer_norm_3/moments/mean_1"),
        (";" * 50, "_"),
    ],
)
def test_the_telling_part_is_kept(name, stem):
    assert short_name(name).partition("~")[0] == stem


def test_a_short_name_never_changes():
    """People keep them in scripts."""
    assert short_name(QUERY) == "7/attn/query_proj~2veqe"


@pytest.mark.parametrize("name", ["", "conv1", "a;b c", "x" * LONGEST, "x" * LONGEST + "/int8"])
def test_names_that_fit_stay_whole(name):
    assert short_name(name) == name


@pytest.mark.parametrize("suffix", ["/int8", "/float32_2", "/int16/int8"])
def test_copies_of_a_tensor_share_its_short_name(suffix):
    assert short_name(QUERY + suffix) == short_name(QUERY) + suffix


def test_names_that_differ_only_in_what_is_cut_stay_distinct():
    names = [QUERY + end for n in range(300) for end in (f"{n}", f"#{n}", f";{BLOCK}{n};")]
    assert len(set(map(short_name, names))) == len(names)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aB_.1/;#~*[ -$é\n\udc80", min_size=LONGEST + 1, max_size=200))
def test_any_shortened_name_is_safe_to_type_and_is_its_own_short_form(name):
    short = short_name(name)
    assert re.fullmatch(r"[\w.][\w./]*~\w+", short, re.ASCII)
    assert len(short) <= LONGEST
    assert quote(short) == short_name(short) == short
