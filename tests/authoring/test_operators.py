import pytest

import qrewrite
from qrewrite.authoring.operators import as_rule_file
from support.examples import builtin, example
from support.rewriting import program, write


def test_every_gap_has_a_reason():
    found = {each.kind: each for each in qrewrite.operators("builtin")}
    assert {"a8w8", "a16w8"} <= set(found["CONV_2D"].targets["litert"])
    assert found["SIN"].precisions == []
    for each in found.values():
        is_whole = all({"a8w8", "a16w8"} <= set(has) for has in each.targets.values())
        assert bool(each.gaps) != is_whole, each.kind


def test_the_expansion_of_every_entry_is_a_rule_file(monkeypatch):
    monkeypatch.setattr("qrewrite.authoring.operators.load_program", lambda _: builtin())
    kinds = [kind for kind in builtin().rules.ops if any(builtin().lowerings(kind))]
    expanded = [qrewrite.expand("builtin", kind)[0] for kind in kinds]
    loaded = program("extends: builtin\n" + as_rule_file(expanded))
    assert all(each["rule"] in loaded.rules.rules for each in expanded)


def test_the_expansion_does_what_the_entry_does(tmp_path):
    built = example(
        "SOFTMAX(FULLY_CONNECTED(input([1, 8]), random([4, 8]), random([4])), beta=1.0)"
    )
    expanded = [
        *qrewrite.expand("builtin", "FULLY_CONNECTED"),
        *qrewrite.expand("builtin", "softmax"),
    ]
    path = write(tmp_path, "extends: builtin\n" + as_rule_file(expanded))
    one, other = (
        qrewrite.apply(each, built.content, data=built.data) for each in ("builtin", path)
    )
    assert one.model == other.model


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["CONV2D"], "did you mean `CONV_2D`"), (["SIN"], "never quantized"), (["ADD", "a4"], "a8w8")],
)
def test_what_cannot_be_expanded(arguments, message):
    with pytest.raises(qrewrite.RequestError, match=message):
        qrewrite.expand("builtin", *arguments)
