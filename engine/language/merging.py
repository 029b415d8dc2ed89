"""Adds one layer of files to a rule set. A layer replaces what it extends, never its own names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..ir.graph import CUSTOM
from .code import Code
from .declarations import Declaration
from .modules import Function
from .ruleset import RuleSet, code_in, name_of, signature
from .schema import Entry, Recipe, RuleFile
from .source import MistakeError, Text, unknown
from .targets import inherited

_DECLARED = ("settings", "marks", "properties")


class LayerMerger:
    def __init__(self, rules: RuleSet, mistakes: list[MistakeError]) -> None:
        self._rules, self._mistakes = rules, mistakes
        self._own: dict[tuple[str, str], Text] = {}
        self._replaced: set[str] = set()

    def merge(self, files: list[RuleFile]) -> None:
        rules, bases = self._rules, dict(self._rules.targets)
        for name in (name for file in files for name in file.disable):
            self._disable(name)
        for file in files:
            self._add_file(file)
        for name in [name for (section, _), name in self._own.items() if section == "targets"]:
            with self._collecting():
                rules.targets[name] = inherited(rules.targets[name], rules.targets, bases)
        self._choose_defaults(files)
        self._yield_to_plain_custom_entry()
        for file in files:
            rules.renamed |= file.renamed
            if file.version_1:
                self._mistakes += rules.functions.open_to_version_1(file.version_1.functions)
                rules.offered |= set(file.version_1.offered)
                rules.old_properties |= set(file.version_1.properties)
                rules.standard = file.version_1.functions[0].position

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except MistakeError as mistake:
            self._mistakes.append(mistake)

    def _add_file(self, file: RuleFile) -> None:
        functions = [Function(Code(heading), cases) for heading, cases in file.functions.items()]
        self._replaced = set()
        for function in functions:
            with self._collecting():
                self._add_function(function, file)
        for section, name, definition in self._definitions(file):
            with self._collecting():
                self._add(section, name, definition, file)
        own = [function.name for function in functions]
        for name in file.export:
            if name not in own:
                self._complain(name, unknown("function of this file", name, own))
        for name in file.replaces:
            if name not in self._replaced:
                self._complain(name, self._why_not_replaced(name))

    def _definitions(self, file: RuleFile) -> Iterator[tuple[str, Text, Any]]:
        for section in (*_DECLARED, "precisions"):
            yield from ((section, name, value) for name, value in getattr(file, section).items())
        yield from (("recipes", recipe.recipe, recipe) for recipe in file.recipes)
        yield from (("targets", target.target, target) for target in file.targets)
        for rule in file.rules:
            conditions = [*file.enabled, *rule.enabled]
            yield "rules", rule.rule, rule.model_copy(update={"enabled": conditions})
        for entry in file.ops:
            with self._collecting():
                yield "ops", name_of(entry), entry

    def _add(self, section: str, name: Text, definition: Any, file: RuleFile) -> None:
        rules, known = self._rules, getattr(self._rules, section)
        self._claim(section, name)
        if section == "settings" and name in known and not definition.type:
            rules.overrides[name] = definition.default
            return
        if section in _DECLARED and file.version > 1:
            _check_declared(section, name, definition, known)
        successors = rules.renamed.get(name, []) if section == "rules" else []
        if name in known or successors:
            base = next((each for each in known if each == name), None)
            self._permit_replacing(name, base, file, is_offered=section not in _DECLARED)
        if section == "ops" and file.version == 1 and name in known and rules.standard:
            definition = _with_later_properties(definition, known[name], rules.old_properties)
        for old in (name, *successors):
            known.pop(old, None)  # So that the key, which knows its place, is the new one.
        known[name] = definition

    def _add_function(self, function: Function, file: RuleFile) -> None:
        functions, name = self._rules.functions, function.name
        is_shared = file.version == 1 or name in file.export or name in file.replaces
        self._claim("functions" if is_shared else f"functions of {function.file.name}", name)
        base = functions.find(name, function.file)
        if not base or not is_shared:
            functions.add(function, is_exported=is_shared)
            if base and not _is_called(function):
                raise MistakeError(name.position, _must_be_said(name, base.name))
        elif function.file.installed:
            message = f"the built-in rules define `{name}` too; put `builtin` first in `extends`"
            raise MistakeError(base.name.position, message)
        elif file.version == 1 and base.file.installed and not functions.is_open_to_version_1(name):
            functions.add_for_version_1(function)
        else:
            self._permit_replacing(name, base.name, file, is_offered=name in self._rules.offered)
            functions.replace(function)

    def _claim(self, section: str, name: Text) -> None:
        if (first := self._own.setdefault((section, name), name)) is not name:
            message = f"`{name}` is already defined at {first.position}; rename one"
            raise MistakeError(name.position, message)

    def _permit_replacing(
        self, name: Text, base: Text | None, file: RuleFile, is_offered: bool
    ) -> None:
        self._replaced.add(name)
        if file.version > 1 and name not in file.replaces:
            raise MistakeError(name.position, _must_be_said(name, base))
        if file.version == 1 and base and base.position.file.version > 1 and not is_offered:
            self._rules.warnings.append(
                f"{name.position}: `{name}` replaces the one at {base.position.brief}, for all the "
                "rules that use it. If that is an accident, rename yours, or add `version: 2`"
            )

    def _why_not_replaced(self, name: Text) -> str:
        if hidden := self._rules.functions.hidden(name):
            return f"`{name}` is private to {hidden.file.name}, so it cannot be replaced"
        return f"this file replaces no `{name}` of what it extends; check the name, or drop it here"

    def _disable(self, name: Text) -> None:
        rules = self._rules
        dropped = rules.rules.pop(name, None) or rules.ops.pop(name, None)
        for successor in rules.renamed.get(name, []):
            rules.rules.pop(successor, None)
        if not (dropped or name in rules.renamed or name in rules.disabled or rules.lowers(name)):
            self._complain(name, unknown("rule or operator", name, [*rules.rules, *rules.ops]))
        rules.disabled[name] = name

    def _yield_to_plain_custom_entry(self) -> None:
        """A user's entry with no custom code is for all those that the user gave no other."""
        ops = self._rules.ops
        for name, entry in list(ops.items()) if CUSTOM in ops else ():
            is_named = name != CUSTOM and signature(entry).kinds == (CUSTOM,)
            if is_named and entry.op.text.position.file.installed:
                del ops[name]

    def _choose_defaults(self, files: list[RuleFile]) -> None:
        rules = self._rules
        for name in self._marked_default([each for file in files for each in file.targets]):
            rules.default_target = name
        for name in self._marked_default([each for file in files for each in file.recipes]):
            order = sorted([name, *rules.default_recipes], key=self._takes_no_ranges)
            rules.default_recipes, rules.default_settings = order, {}
        for defaults in (file.defaults for file in files if file.defaults):
            recipes = [n for n in defaults.recipe if self._is_known("recipe", n, rules.recipes)]
            if recipes:
                rules.default_recipes, rules.default_settings = recipes, {}
            rules.default_settings |= defaults.settings
            if defaults.target and self._is_known("target", defaults.target, rules.targets):
                rules.default_target = defaults.target

    def _takes_no_ranges(self, recipe: str) -> bool:
        return not self._rules.recipes[recipe].needs_ranges

    def _marked_default(self, candidates: list[Any]) -> list[Text]:
        """Version 1's `default: true`. Between two alike, only the order of files could decide."""
        chosen: dict[bool, Text] = {}
        for each in (each for each in candidates if each.default):
            is_recipe = isinstance(each, Recipe)
            name = each.recipe if is_recipe else each.target
            if name.position.file.version > 1:
                self._complain(name, "`default` is version 1's; name it under `defaults` instead")
            elif (first := chosen.setdefault(is_recipe and each.needs_ranges, name)) != name:
                self._complain(
                    name, f"`{first}` at {first.position} is already the default; keep one"
                )
        return list(chosen.values())

    def _is_known(self, what: str, name: Text, known: dict[str, Any]) -> bool:
        if name not in known:
            self._complain(name, unknown(what, name, known))
        return name in known

    def _complain(self, at: Text, message: str) -> None:
        self._mistakes.append(MistakeError(at.position, message))


def _check_declared(section: str, name: Text, given: Declaration, known: dict[str, Any]) -> None:
    is_setting = section == "settings"
    if not given.type:
        doubt = f"{unknown('setting', name, known)} " if is_setting else ""
        message = f"{doubt}To declare `{name}`, give it a `type`, a `default` and an `about`"
        raise MistakeError(name.position, message if doubt else f"t{message[1:]}")
    if is_setting and not given.scope:
        raise MistakeError(name.position, "a setting needs a `scope`: run, operator or internal")
    if given.scope and not is_setting:
        raise MistakeError(name.position, "only a setting has a `scope`; remove it")


def _with_later_properties(entry: Entry, base: Entry, old: set[str]) -> Entry:
    """Rules that once named the operator now match on these. One needs the ports that it reads."""
    lost = _port_names(base) - _port_names(entry)
    later = {
        name: cases
        for name, cases in base.properties.items()
        if name not in old and name.position.file.version > 1
        if not any(lost.intersection(re.findall(r"\w+", code.text)) for code in code_in(cases))
    }
    return entry.model_copy(update={"properties": later | entry.properties})


def _port_names(entry: Entry) -> set[str]:
    operation = signature(entry)
    return {port.name for port in (*operation.operands, *operation.results)}


def _must_be_said(name: Text, base: Text | None) -> str:
    where = f" at {base.position}" if base else ""
    return f"`{name}` is already defined{where}; rename this one, or add `replaces: [{name}]`"


def _is_called(function: Function) -> bool:
    """A private function that its file never calls was meant to replace its namesake."""
    return len(re.findall(rf"\b{re.escape(function.name)}\b", "\n".join(function.file.lines))) > 1
