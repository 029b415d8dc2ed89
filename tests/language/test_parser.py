import pytest

from qrewrite.language.parser import parse
from qrewrite.language.printer import unparse
from qrewrite.language.syntax import SyntaxMistakeError
from support.examples import builtin


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("a + b * c", "a + (b * c)"),
        ("a - b - c", "(a - b) - c"),
        ("-a ** b ** c", "-(a ** (b ** c))"),
        ("not a == b and c or d", "((not (a == b)) and c) or d"),
        ("a if b else c if d else e", "a if b else (c if d else e)"),
        ("F(x) like y as f if c else x", "(F(x) like y as f) if c else x"),
        ("a.b[0].c", "((a.b)[0]).c"),
        ("f(a,\n b,)", "f(a, b)"),
        ("x.const and inner in likes", "(x.const) and (inner in likes)"),
    ],
)
def test_grouping(text, grouped):
    assert parse(text, "expression") == parse(grouped, "expression")


@pytest.mark.parametrize(
    "text",
    ["(a + b) * c", "a - (b - c)", "(-a) ** 2", "(a < b) == c", "(a if b else c).d", '"\\""'],
)
def test_printing_keeps_the_brackets_that_matter(text):
    assert unparse(parse(text, "expression")) == text


def test_every_built_in_rule_prints_as_it_parses():
    for rule in builtin().rules.rules.values():
        for code in (*rule.match, *rule.when, *rule.let.values(), *rule.replace.values()):
            assert parse(unparse(code.tree), code.start) == code.tree


@pytest.mark.parametrize(
    ("text", "start", "at", "message"),
    [
        ("ADD(a b)", "pattern", 6, "unexpected `b`"),
        ("ADD(a, b", "pattern", 8, "ends too soon"),
        ("SPLIT(x)[1.5]", "pattern", 9, "whole number"),
        ("SPLIT(x)[" + "9" * 5000 + "]", "pattern", 9, "whole number"),
        ("a = b", "expression", 2, "unexpected `=`"),
        ("a && b", "expression", 2, "unexpected `&`"),
        ("-" * 500 + "1", "expression", 0, "nested over 100 deep"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_mistake(text, start, at, message):
    with pytest.raises(SyntaxMistakeError, match=message) as caught:
        parse(text, start)
    assert caught.value.at == at
