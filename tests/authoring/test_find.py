"""`qrewrite find`."""

import json

import pytest

import qrewrite
from support.command import qrewrite as command
from support.examples import example


@pytest.fixture(scope="module")
def content():
    first = "FULLY_CONNECTED(input([1, 8]), random([4, 8]), fused_activation_function=RELU)"
    return example("ADD(MUL(LOGISTIC(h), h), 0.5)", h=first).content


def test_it_gives_the_bindings_in_either_order_of_operands(content):
    [match] = qrewrite.find("y @ MUL(x, LOGISTIC(x))", content).matches
    assert (match.kind, match.name, match.graph) == ("MUL", "mul", 0)
    assert match.bindings["x"].name == "h" and match.bindings["y"].shape == [1, 4]


def test_it_takes_properties_and_conditions(content):
    assert len(qrewrite.find("layer(w=w)", content, when="w.size == 32").matches) == 1
    found = qrewrite.find("layer(w=w)", content, when=["w.size > 32"])
    assert not found.matches and "w.size is 32" in found.notes[0]


def test_it_says_when_only_an_omitted_option_is_in_the_way(content):
    found = qrewrite.find("FULLY_CONNECTED(x, w)", content)
    assert not found.matches and "add `**_`" in found.notes[0]


@pytest.mark.parametrize(
    "pattern", ["MULL(a, b)", "MUL(a,", "x", "layer(fused_activation_function=relu)"]
)
def test_a_mistake_has_its_place(content, pattern):
    with pytest.raises(qrewrite.RuleError, match="PATTERN:1:"):
        qrewrite.find(pattern, content)


def test_the_command(content, tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(content)
    text = command("find", "ADD(x, k @ const, **options)", path).out
    assert "float32[1,4]" in text and "= 0.5" in text and text.endswith("1 match.\n")
    [match] = json.loads(command("find", "ADD(x, k @ const)", path, "--json").out)["matches"]
    assert match["bindings"]["k"]["values"] == 0.5
