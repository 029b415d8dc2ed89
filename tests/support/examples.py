"""Small models from the notation of `examples`, as docs/rule-language.md describes it."""

import atexit
import json
from functools import cache

from qrewrite.authoring.examples.building import build
from qrewrite.language.validation import validate
from qrewrite.language.yaml_tree import parse_tree
from qrewrite.rewrite.checking.loading import load_program
from qrewrite.runtime.runner import Runner


@cache
def builtin():
    """The built-in rules, loaded once."""
    return load_program("builtin")


@cache
def runner():
    """One child process for all tests."""
    shared = Runner(threads=1)
    atexit.register(shared.__exit__)
    return shared


def example(graph, subgraphs=(), **let):
    """`example("ADD(x, x)", x="input([1, 8])")` has `.content`, `.model`, `.data` and `.samples`.

    Each subgraph is a dict with `graph` and perhaps `let`.
    """
    spec = {"let": let, "graph": graph, "subgraphs": list(subgraphs)}
    text = json.dumps({"ops": [{"op": "ANY()", "examples": [spec]}]})
    [document] = parse_tree(text, "example")
    return build(builtin().rules, validate(document).ops[0].examples[0], runner())
