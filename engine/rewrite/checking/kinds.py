"""What is known of a value before any model is seen.

A kind is a set of alternatives, and holds every value that the code can give. Code is wrong only
if it is wrong for each of them, so `ANY` is never wrong.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...numerics.dtypes import DTYPES

_MAX_NESTING = 3  # Of lists. Deeper items are unknown.
_MAX_LISTED = 6
_WORDS = frozenset({"text", "type", "precision", "symbol"})  # All are strings as a rule runs.
_NUMERIC = frozenset({"number", "flag", "array"})
_NOUNS = {
    "items": "a list or an array",
    "none": "none",
    "text": "text",
    "options": "a set of options",
    "array": "numbers",
}


class Alternative(NamedTuple):
    name: str
    # The words that it may spell, or the flag that a number may stand for. Of an operator, the
    # kinds that it may be, and of a tensor, that it may come from. None leaves them open.
    among: frozenset[str] | None = None
    item: Kind = frozenset()  # Of a list.
    is_literal: bool = False


Kind = frozenset[Alternative]


def kind(name: str, among: Iterable[str] | None = None, is_literal: bool = False) -> Kind:
    members = None if among is None else frozenset(among) or None
    return frozenset({Alternative(name, members, is_literal=is_literal)})


NEVER: Kind = frozenset()  # The rule misses here, or the mistake is already reported.
ANY, NONE, FLAG, NUMBER, TEXT = map(kind, ("any", "none", "flag", "number", "text"))
TENSOR, OPERATOR, GRAPH = map(kind, ("tensor", "operator", "graph"))
FORMAT, VALUE_RANGE, OPTIONS, STATISTIC = map(kind, ("format", "range", "options", "statistic"))
ARRAY = kind("array")  # Numbers or flags of any rank, so perhaps a single one.
ITEMS = kind("items")  # Only ever wanted: whatever has items.
TYPE = kind("type", DTYPES)


def union(kinds: Iterable[Kind]) -> Kind:
    joined = NEVER.union(*kinds)
    if joined >= ANY:
        return ANY
    lists = {each for each in joined if each.name == "list"}
    if len(lists) > 1:
        return joined - lists | list_of(union(each.item for each in lists))
    return joined


def list_of(item: Kind) -> Kind:
    return frozenset({Alternative("list", item=ANY if _nesting(item) >= _MAX_NESTING else item)})


def _nesting(found: Kind) -> int:
    return max((1 + _nesting(each.item) for each in found if each.name == "list"), default=0)


def names(found: Kind) -> set[str]:
    """Of the alternatives but none, which makes a rule miss and is no mistake."""
    return {each.name for each in found - NONE}


def is_scalar(found: Kind) -> bool:
    return not names(found) & {"any", "array", "list", "range", "tensor"}


def item_of(found: Kind) -> Kind:
    of = {"any": ANY, "array": ARRAY, "tensor": ARRAY, "range": NUMBER}
    return union(of.get(each.name, each.item) for each in found)


def leaves_of(found: Kind) -> Kind:
    """What is left when every list is opened."""
    return union(
        leaves_of(each.item) if each.name == "list" else frozenset({each}) for each in found - NONE
    )


def may_be(found: Kind, wanted: Kind) -> bool:
    present = found - NONE
    return not present or any(_fits(each, other) for each in present for other in wanted)


def _fits(found: Alternative, wanted: Alternative) -> bool:
    match found.name, wanted.name:
        case ("any", _) | (_, "any"):
            return True
        case "list", "list":
            return may_be(found.item, wanted.item)
        case "list", "array" | "range":
            return may_be(found.item, ARRAY)
        case ("number" | "flag" | "tensor" | "range", "array") | ("array", "number" | "flag"):
            return True
        case "number", "number":
            return True
        case "number", "flag":
            return found.among is None or bool(found.among & (wanted.among or {"true", "false"}))
        case "flag", "number":
            return found.among != frozenset({"false"})
        case ("array", "range") | ("range", "list"):
            return True
        case "list" | "array" | "tensor" | "range", "items":
            return True
        case one, other if one == other or {one, other} <= _WORDS:
            return _overlap(found, wanted)
    return False


def may_equal(left: Kind, right: Kind) -> bool:
    left, right = left - NONE, right - NONE
    return not left or not right or any(_may_equal(a, b) for a in left for b in right)


def _may_equal(one: Alternative, other: Alternative) -> bool:
    pair = {one.name, other.name}
    if pair <= _WORDS:
        # Two given words of one sort may differ on purpose, as when a function is told which.
        return _overlap(one, other) or (one.is_literal and other.is_literal and len(pair) == 1)
    if "array" in pair and pair & {"list", "range", "tensor"}:
        return True
    return len(pair) == 1 or "any" in pair or pair <= _NUMERIC or pair == {"list", "range"}


def _overlap(one: Alternative, other: Alternative) -> bool:
    return one.among is None or other.among is None or bool(one.among & other.among)


def describe(found: Kind) -> str:
    """As in "a tensor or a list of numbers"."""
    return either(map(_describe, found - NONE or found), " or ")


def either(words: Iterable[str], separator: str = ", ") -> str:
    ordered = sorted(set(words))
    return separator.join(ordered[:_MAX_LISTED] + ["..."] * (len(ordered) > _MAX_LISTED))


def _describe(each: Alternative) -> str:
    if each.name == "list" and len(items := names(each.item)) == 1 and items != {"any"}:
        return f"a list of {items.pop()}s"
    if each.name == "flag" and each.among:
        return either(each.among, " or ")
    if each.name == "symbol" and each.among:
        return f"{'the symbol' if len(each.among) == 1 else 'one of'} {either(each.among)}"
    if each.name == "text" and each.among:
        return f"the text {either(map(repr, each.among))}"
    return _NOUNS.get(each.name) or f"{'an' if each.name[0] in 'aeiou' else 'a'} {each.name}"
