import pytest

import qrewrite
from support.rewriting import rule, rules, write

HEAD = """
properties: {clamps: false, unused: false}
ops: [{op: y @ RELU(x), properties: {clamps: true}}]
settings: {fast: false}
functions: {maybe(t): [{when: t.const, value: t}]}
"""


@pytest.fixture
def findings(tmp_path):
    def of(*items, head=HEAD):
        result = qrewrite.check(write(tmp_path, rules(*items, head=head)))
        return [mistake.message for mistake in result.mistakes]

    return of


def replacing(name, match, *lines):
    return rule(match, *lines, "replace: a", name=name)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["NEG(a)"], ["NEG(a)"]),
        (["NEG(a)"], ["NEG(ABS(a))", "when: a.rank == 2"]),
        (["NEG|ABS(a)"], ["ABS|EXP(a)"]),
        (["ADD(NEG(a), _)"], ["ADD(a, NEG(_))"]),
        (["$op(a, *_, **_)"], ["ADD(a, _, fused_activation_function=RELU)", "when: a.const"]),
        (["clamps(a)"], ["clamps(NEG(a))"]),
        (["ADD(a, b)", "when: b.const"], ["ADD(a, k)", "when: k.const and a.rank == 1"]),
    ],
)
def test_overlap(findings, first, second):
    [message] = findings(replacing("one", *first), replacing("two", *second))
    assert message.startswith("`two` overlaps `one` (")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["NEG(a)"], ["ABS(a)"]),
        (["NEG(EXP(a))"], ["NEG(ABS(a))"]),
        (["NEG(a @ const)"], ["NEG(ABS(a))"]),
        (["ADD(a, _)"], ["ADD(a, _, fused_activation_function=RELU)"]),
        (["NEG(a)", "when: a.rank == 1"], ["NEG(a)", "when: a.rank == 2"]),
        (["NEG(a)", "enabled: fast"], ["NEG(a)", "enabled: not fast"]),
        (["ADD(a, b)", "when: b.const"], ["ADD(b, a)", "when: b.const"]),
        (["NEG(a)"], ["NEG(ABS(a))", "priority: 1"]),
        (["ADD(a, a)", "priority: 1"], ["ADD(a, b)"]),
        (["ADD(a, a)", "priority: 1"], ["ADD(a, _)"]),
        (["NEG(a)", "priority: 1", "when: a.const"], ["NEG(a)"]),
        (["NEG(a)", "priority: 1"], ["NEG|ABS(a)"]),
        (["ADD(a, _)", "priority: 1"], ["ADD(a, _, **_)"]),
        (["NEG(a)", "priority: 1", "let: {b: maybe(a)}"], ["NEG(a)"]),
    ],
)
def test_no_conflict(findings, first, second):
    assert findings(replacing("one", *first), replacing("two", *second)) == []


def test_a_rule_in_the_shadow_of_another(findings):
    wide = replacing("wide", "ADD|SUB(a, _, **_)", "priority: 1")
    [message] = findings(wide, replacing("narrow", "ADD(NEG(a), k @ const)", "when: k.size == 1"))
    assert message.startswith("`narrow` can never fire: `wide` (")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["NEG(a)", "when: 1 > 2"], "`1 > 2` is always false"),
        (["NEG(a)", "when: a.const and not a.const"], "`a.const` contradicts `not a.const`"),
        (["NEG(a)", "when: [a.dtype == int8, a.dtype == int16]"], "contradicts"),
        (["NEG(a)", "when: a.rank < 2 and a.rank >= 2"], "contradicts"),
        (["NEG(unused(a))"], "no operator's entry has the property `unused`"),
    ],
)
def test_a_rule_that_can_never_fire(findings, lines, cause):
    [message] = findings(replacing("r", *lines))
    assert "can never fire" in message and cause in message


def test_two_selections_that_disagree(findings):
    def select(name, match, precision):
        return rule(match, f"set: {{root.precision: {precision}}}", name=name, phase="select")

    pair = select("all", "$op(*_, **_)", "float"), select("one", "TANH(_)", "a16w8")
    [message] = findings(*pair, head="extends: builtin")
    assert message.startswith("`one` overlaps `all`")


def test_the_built_in_rules_have_no_mistakes():
    assert [mistake.text for mistake in qrewrite.check("builtin").mistakes] == []
