"""tests/fuzz/fuzz_graphs.py checks the same properties on many more seeds."""

import pytest

from support import properties
from support.random_graphs import RandomGraph


@pytest.mark.parametrize("seed", range(8))
def test_every_recipe_gives_a_close_model_that_it_then_leaves_alone(seed):
    built = RandomGraph(seed).cut()
    properties.assert_lossless(built.content)
    properties.assert_prepared_alike(built)
    for recipe in properties.recipes():
        result = properties.rewritten(built, recipe)
        properties.assert_lossless(result)
        properties.assert_close(built, recipe, result)
        properties.assert_settled(built, recipe, result)
