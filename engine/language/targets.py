"""Targets that extend other targets."""

from collections.abc import Mapping
from typing import TypeVar

from .schema import Target
from .source import MistakeError, unknown

Key = TypeVar("Key")
Item = TypeVar("Item")


def inherited(
    target: Target,
    known: Mapping[str, Target],
    earlier: Mapping[str, Target],
    heirs: tuple[str, ...] = (),
) -> Target:
    """With all that it takes from its base. One that extends its own name means the `earlier`."""
    name = target.extends
    if not name:
        return _without_lacks(target)
    bases = earlier if name == target.target else known
    if name not in bases:
        raise MistakeError(name.position, unknown("target", name, bases))
    if name in heirs:
        raise MistakeError(name.position, "these targets extend each other; remove one link")
    base = inherited(bases[name], known, earlier, (*heirs, target.target))
    if base.supports is None and target.lacks:
        raise MistakeError(name.position, f"`{name}` lists no operators, so use `supports` here")
    merged = {
        "extends": None,
        "verify": target.verify if "verify" in target.model_fields_set else base.verify,
        "recipe": target.recipe or base.recipe,
        "settings": base.settings | target.settings,
        "supports": _joined(base.supports or {}, target.supports or {}) or base.supports,
        "check": _joined(base.check, target.check),
    }
    return _without_lacks(target.model_copy(update=merged))


def _joined(
    base: Mapping[Key, list[Item]], more: Mapping[Key, list[Item]]
) -> dict[Key, list[Item]]:
    return {key: [*base.get(key, []), *more.get(key, [])] for key in (*base, *more)}


def _without_lacks(target: Target) -> Target:
    supports = dict(target.supports or {})
    for precision, kinds in target.lacks.items():
        had = supports.get(precision, [])
        for kind in (kind for kind in kinds if kind not in had):
            raise MistakeError(
                kind.position, unknown(f"{precision} operator of its base", kind, had)
            )
        supports[precision] = [kind for kind in had if kind not in kinds]
    return target.model_copy(update={"supports": supports, "lacks": {}}) if target.lacks else target
