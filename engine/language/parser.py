"""From the strings of a rule file to trees."""

import pickle
from functools import lru_cache

from .syntax import Node

PARSED: dict[tuple[str, str], bytes] = {}  # Trees from an earlier run, by text and start.


@lru_cache(maxsize=4096)
def parse(text: str, start: str) -> Node:
    """The tree of a `pattern` or an `expression`. Raises `SyntaxMistakeError`."""
    if stored := PARSED.get((text, start)):
        tree: Node = pickle.loads(stored)
        return tree
    from .grammar import tree_of  # Building the parser takes longer than a small run.

    return tree_of(text, start)
