"""A recipe of AI Edge Quantizer, given in place of rules or of a recipe's name."""

import json

import pytest

from qrewrite.errors import RuleError
from qrewrite.language.loader import load
from qrewrite.pipeline.configuration import configure
from support.examples import builtin

RECIPE = [{"regex": ".*", "operation": "*", "algorithm_key": "no_quantize"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("recipe", [RECIPE, {"tf_lite_embedder": RECIPE}])
def test_it_is_named_with_the_page_on_moving(tmp_path, recipe, encoding):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(recipe, indent=2), encoding)
    with pytest.raises(RuleError, match=r"AI Edge Quantizer.*docs/migrating\.md"):
        load(path)
    with pytest.raises(RuleError, match="AI Edge Quantizer"):
        configure(builtin(), str(path))


def test_rules_written_as_json_still_load(tmp_path):
    path = tmp_path / "rules.json"
    rule = {"rule": "drop", "phase": "prepare", "match": "NEG(NEG(x))", "replace": "x"}
    path.write_text(json.dumps({"version": 2, "rules": [rule]}))
    assert list(load(path)[0].rules) == ["drop"]
