"""Turns a request into a recipe, a target and the settings that rules read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from ..errors import RequestError
from ..language.code import Code
from ..language.schema import Recipe, Target
from ..language.source import unknown
from ..rewrite.compiling.program import FLOAT, PRECISION, Program
from ..rewrite.frame import Value
from ..rewrite.values import plain

Settings = dict[str, Value]
T = TypeVar("T")

# For rule sets that only rewrite, and so define neither.
_NO_RECIPE = Recipe.model_construct(recipe="rewritten")
_NO_TARGET = Target.model_construct(target="litert")


@dataclass(frozen=True)
class Configuration:
    program: Program
    recipe: Recipe
    target: Target
    settings: Settings
    pinned: frozenset[str]  # The settings that the user chose, which no trial may change.


def configure(
    program: Program,
    recipe: str | None = None,
    target: str | None = None,
    requested: Mapping[str, Value] | None = None,
    has_ranges: bool = True,
) -> Configuration:
    """Each of these outranks those before: defaults, recipe, target, the user's files, request."""
    rules, requested = program.rules, requested or {}
    recipe, target = recipe or rules.defaults.get("recipe"), target or rules.defaults.get("target")
    recipes = [
        r for r in rules.recipes.values() if r.default and (has_ranges or not r.needs_ranges)
    ]
    # Of two defaults the later one, from an extending file, wins.
    usual = max(reversed(recipes), key=lambda each: each.needs_ranges, default=_NO_RECIPE)
    chosen = _named("recipe", recipe, rules.recipes) if recipe else usual
    targets = [_NO_TARGET, *(each for each in rules.targets.values() if each.default)]
    known = {str(each.target): each for each in (_NO_TARGET, *rules.targets.values())}
    runtime = _named("target", target, known) if target else targets[-1]
    settings: Settings = {PRECISION: program.precisions[FLOAT]}
    layers = rules.settings, chosen.settings, runtime.settings, rules.overrides
    for name, code in (item for layer in layers for item in layer.items()):
        settings[name] = program.constant(code, settings)
    for name, value in requested.items():
        if name not in program.setting_names:
            raise RequestError(unknown("setting", name, program.setting_names))
        settings[name] = _value(program, value, settings)
    pinned = frozenset({*rules.overrides, *requested})
    return Configuration(program, chosen, runtime, settings, pinned)


def _named(what: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        fix = "" if known.keys() - {_NO_TARGET.target} else "; add `extends: builtin` to the rules"
        raise RequestError(unknown(what, name, known) + fix)
    return known[name]


def _value(program: Program, value: Value, settings: Settings) -> Value:
    if isinstance(value, Code):
        return program.constant(value, settings)
    return program.precisions.get(value, value) if isinstance(value, str) else plain(value)
