"""A version 1 file can name all that it could name at commit 74e3251."""

from pathlib import Path

import pytest
import yaml

import qrewrite

NAMES = yaml.safe_load((Path(__file__).parent / "saved" / "names.yaml").read_bytes())


@pytest.fixture
def mistakes(tmp_path):
    def of(**sections):
        path = tmp_path / "old.yaml"
        document = {"version": 1, "extends": "builtin", **sections}
        path.write_text(yaml.safe_dump(document, width=1000), encoding="utf-8")
        return [each.text for each in qrewrite.check(path).mistakes]

    return of


def callers(name, parameters):
    """Functions that call it with the fewest arguments, with all, and with all by keyword.

    They pass on parameters of their own, so nothing is known of the arguments but their number.
    """
    if any(each.startswith("*") for each in parameters):
        return {f"call_{name}(p)": f"{name}(p)"}
    words = [each.partition("=")[0] for each in parameters]
    given = [f"p{n}" for n in range(len(words))]
    forms = {
        "fewest": given[: sum("=" not in each for each in parameters)],
        "all": given,
        "keywords": [f"{word}={value}" for word, value in zip(words, given, strict=True)],
    }
    return {
        f"call_{name}_{form}({', '.join(given)})": f"{name}({', '.join(arguments)})"
        for form, arguments in forms.items()
    }


def reader(name, expression, phase="finish"):
    """A rule that does nothing but read the expression."""
    check = [{"that": f"{expression} == {expression}", "warn": "it changed"}]
    return {"rule": f"read_{name}", "phase": phase, "match": "y @ $op(*_, **_)", "check": check}


@pytest.mark.parametrize("section", ["functions", "builtins"])
def test_each_can_be_called(mistakes, section):
    functions = {}
    for name, parameters in NAMES[section].items():
        functions |= callers(name, parameters)
    assert mistakes(functions=functions) == []


def test_each_function_can_be_replaced(mistakes):
    headings = (f"{name}({', '.join(each)})" for name, each in NAMES["functions"].items())
    assert mistakes(functions={heading: [{"skip": "replaced"}] for heading in headings}) == []


def test_each_rule_and_operator_can_be_disabled(mistakes):
    assert mistakes(disable=[*NAMES["rules"], *NAMES["operators"]]) == []


def test_each_setting_mark_property_and_precision_can_be_read(mistakes):
    owners = {"settings": "", "marks": "y.", "properties": "root.", "precisions": ""}
    rules = [
        reader(f"{section}_{name}", owner + name)
        for section, owner in owners.items()
        for name in NAMES[section]
    ]
    rules += [reader(f"own_{name}", f"root.{name}") for name in NAMES["settings"]]
    assert mistakes(rules=rules) == []


def test_each_setting_and_mark_can_be_set(mistakes):
    places = [f"root.{name}" for name in NAMES["settings"]]
    places += [f"y.{name}" for name in NAMES["marks"]]
    rule = {"rule": "set_all", "phase": "prepare", "match": "y @ ABS(_)"}
    assert mistakes(rules=[rule | {"set": {place: place for place in places}}]) == []


def test_each_recipe_and_target_can_be_chosen(mistakes):
    examples = [
        {"graph": "ABS(input([4]))", "name": f"{key}_{name}", key: name}
        for key in ("recipe", "target")
        for name in NAMES[f"{key}s"]
    ]
    assert mistakes(rules=[reader("name", "root.name") | {"examples": examples}]) == []


def test_a_name_that_never_was_is_a_mistake(mistakes):
    rules = [reader(n, f"{owner}never_was") for n, owner in enumerate(["", "y.", "root."])]
    rules += [reader("name", "root.name") | {"examples": [{"graph": "input([4])", "recipe": "no"}]}]
    found = mistakes(functions=callers("never_was", ["*all"]), rules=rules, disable=["never_was"])
    assert len(found) == 6, found
