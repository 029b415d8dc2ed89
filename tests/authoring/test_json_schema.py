"""An editor must accept what the loader does, and catch a misspelt key."""

from pathlib import Path

import pytest
import yaml

from qrewrite.authoring.json_schema import rule_file_schema

ROOT = Path(__file__).parents[2]
VALIDATOR = pytest.importorskip("jsonschema").Draft202012Validator(rule_file_schema())


def test_the_built_in_files_are_valid():
    for path in [*ROOT.glob("ops/**/*.yaml"), *ROOT.glob("rules/**/*.yaml")]:
        document = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        assert [error.message for error in VALIDATOR.iter_errors(document)] == [], path


@pytest.mark.parametrize(
    "text",
    [
        "rulez: []",
        "rules: [{rule: r, phase: never, match: NEG(x), replace: x}]",
        "rules: [{rule: r, phase: fold, replace: x}]",
        "ops: [{op: y @ NEG(x), comutative: true}]",
        "ops: [{op: y @ NEG(x), examples: [{graph: x, fire: false}]}]",
    ],
)
def test_a_mistake_is_invalid(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
