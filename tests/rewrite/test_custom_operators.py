import array
import random
import struct

import pytest
from flatbuffers import flexbuffers

import qrewrite
from qrewrite.rewrite.builtins.option_bytes import flex_get, flex_set, pack_fields, unpack_fields
from qrewrite.rewrite.checking.loading import load_program
from qrewrite.rewrite.values import Miss
from qrewrite.tflite.reader import read
from support.applying import applied
from support.examples import example, runner
from support.rewriting import outline, rewrite, rule, rules, write

HEAD = "version: 2\nextends: builtin\n"
ENTRIES = f"""{HEAD}
ops:
  - op: y @ CUSTOM(x, custom_code="One")
    precisions: [a8w8]
    ports: {{x: incoming, y: calibrated}}
    properties: {{elementwise: true}}
  - op: y @ CUSTOM(kept, z, custom_code="ADD")
    ports: {{z: incoming, y: same_scale(z)}}
"""


def chain(*codes):
    """Each has stored ranges, and options that spell its name."""
    graph = "ranged(input([1, 4]), -1, 1)"
    for code in codes:
        operands = f"random([4]), {graph}" if code == "ADD" else graph
        options = f'custom_code="{code}", custom_options="{code}!", results=1'
        graph = f"ranged(CUSTOM({operands}, {options}) like [1, 4], -2, 2)"
    return example(graph)


def lowered(folder, text, built):
    summary = applied(runner(), built.content, load_program(write(folder, text)), recipe="compat")
    customs = [op for op in read(summary.model).graphs[0].operators if op.kind == "CUSTOM"]
    for op in customs:
        assert op.options["custom_options"] == f"{op.options['custom_code']}!".encode()
    return {op.options["custom_code"]: [t.dtype for t in op.tensors()] for op in customs}


def mistakes(folder, text):
    return " ".join(each.message for each in qrewrite.check(write(folder, text)).mistakes)


def test_each_code_is_lowered_by_its_own_entry(tmp_path):
    assert lowered(tmp_path, ENTRIES, chain("One", "ADD", "Other")) == {
        "One": ["int8", "int8"],
        "ADD": ["float32", "int8", "int8"],
        "Other": ["float32", "float32"],
    }


@pytest.mark.parametrize("options", ["", ", custom_code=code, custom_options=bytes"])
def test_a_plain_entry_serves_the_codes_that_the_user_gave_no_other(tmp_path, options):
    text = f"{ENTRIES}  - op: y @ CUSTOM(x{options})\n    ports: {{y: calibrated}}\n"
    assert lowered(tmp_path, text, chain("One", "Other", "MaxPoolingWithArgmax2D")) == {
        "One": ["int8", "int8"],
        "Other": ["float32", "int8"],
        "MaxPoolingWithArgmax2D": ["float32", "int8"],
    }


def test_the_code_names_the_entry(tmp_path):
    base = write(tmp_path, ENTRIES, "base.yaml")
    assert {"One", "CUSTOM:ADD"} <= {each.kind for each in qrewrite.operators(base)}
    assert [each["rule"] for each in qrewrite.expand(base, "One")] == ["lower.One.a8w8"]
    head, built = "version: 2\nextends: base.yaml\n", chain("One", "ADD")
    again = "ops: [{op: \"y @ CUSTOM(x, custom_code='One')\", quantizable: false, reason: no}]"
    target = "targets: [{target: t, supports: {a8w8: ['CUSTOM:ADD']}}]\ndefaults: {target: t}"
    for text in ("disable: [One]", f"replaces: [One]\n{again}", target):
        found = lowered(tmp_path, head + text, built)
        assert (found["One"][-1], found["ADD"][-1]) == ("float32", "int8")
    assert "replaces: [One]" in mistakes(tmp_path, head + again)


@pytest.mark.parametrize(
    ("match", "action", "message"),
    [
        ('CUSTOM(a, b, custom_code="One", **_)', "replace: a", "the operator is One(x)"),
        ('CUSTOM(a, custom_code="One", **_)', "replace: root.kept", "`kept`"),
        ("y @ NEG(a)", "replace: CUSTOM(a) like y", "needs its name"),
        ("y @ NEG(a)", 'replace: CUSTOM(a, custom_code="") like y', "needs its name"),
    ],
)
def test_mistakes(tmp_path, match, action, message):
    assert message in mistakes(tmp_path, rules(rule(match, action), head=ENTRIES))


def test_only_rules_for_the_same_code_overlap(tmp_path):
    def pair(other):
        matches = (f'CUSTOM(a, custom_code="{code}", **_)' for code in ("One", other))
        items = (rule(match, "replace: a", name=f"r{n}") for n, match in enumerate(matches))
        return mistakes(tmp_path, rules(*items, head=ENTRIES))

    assert "overlaps" in pair("One")
    assert not pair("Other")


def test_a_trait_matches_only_the_code_that_has_it():
    text = rules(
        rule("elementwise(x=x)", "when: root.kind == CUSTOM", "replace: x", "priority: early"),
        head=ENTRIES,
    )
    found = outline(rewrite(text, chain("One", "Other")).model)
    assert found == "CUSTOM(x, custom_code=Other, custom_options=b'Other!')"


def test_rebuild_keeps_the_name_and_options_and_a_name_cannot_be_lost():
    match = 'CUSTOM(NEG(a), custom_code="One", **opts)'
    built = example('CUSTOM(NEG(input([4])), custom_code="One", custom_options="o") like [4]')
    kept = rewrite(rules(rule(match, "replace: rebuild(root, x=a)"), head=ENTRIES), built)
    assert outline(kept.model) == "CUSTOM(x, custom_code=One, custom_options=b'o')"
    with pytest.raises(qrewrite.QRewriteError, match="needs its name"):
        rewrite(rules(rule(match, "replace: CUSTOM(a, **opts)"), head=ENTRIES), built)


def test_fields_are_laid_out_as_in_c():
    types, values = ("int8", "int32", "float32", "bool"), (-3, 7, 0.5, True)
    content = struct.pack("<b3xif?3x", *values)
    assert pack_fields(values, types) == content
    assert unpack_fields(content, types) == values
    with pytest.raises(Miss):
        unpack_fields(content[:12], types)
    with pytest.raises(ValueError, match="cannot hold"):
        pack_fields((0.5,), ("int32",))


def sample_flexbuffer():
    nested = {"list": [1, "a", 2.5], "blob": b"xy"}
    return bytes(flexbuffers.Dumps({"n": 3, "sizes": array.array("i", [1, 2]), "inner": nested}))


def test_a_flexbuffer_is_read_and_changed():
    content = flex_set(sample_flexbuffer(), n=None, rate=1e300, options="x")
    assert flex_get(content, "inner", "list") == (1, "a", 2.5)
    assert flex_get(content, "n", default=9) == 9
    assert flexbuffers.Loads(content) == {
        "sizes": [1, 2],
        "inner": {"list": [1, "a", 2.5], "blob": b"xy"},
        "rate": 1e300,
        "options": "x",
    }
    for each in (content, flex_set(content, sizes=(4, 5, 6))):
        assert flexbuffers.GetRoot(each).AsMap["sizes"].IsTypedVector


def test_a_damaged_flexbuffer_is_a_miss():
    rng, misses = random.Random(0), 0
    for _ in range(500):
        content = bytearray(sample_flexbuffer())
        content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            flex_get(flex_set(bytes(content), n=1), "sizes")
        except Miss:
            misses += 1
    assert misses > 100


@pytest.mark.parametrize(("options", "fires"), [("flex_set(none, k=2)", 1), ('"broken"', 0)])
def test_a_rule_reads_and_writes_options(options, fires):
    item = rule(
        'CUSTOM(a, custom_code="One", custom_options=o)',
        'when: flex_get(o, "k") == 2',
        "set: {root.custom_options: 'flex_set(o, k=[3, 4])'}",
    )
    built = example(f'CUSTOM(input([4]), custom_code="One", custom_options={options}) like [4]')
    outcome = rewrite(rules(item, head=HEAD), built)
    assert outcome.fired["r"] == fires
    if fires:
        [operator] = outcome.model.graphs[0].operators
        assert flexbuffers.Loads(operator.options["custom_options"]) == {"k": [3, 4]}
