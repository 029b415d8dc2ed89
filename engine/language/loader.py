"""From `builtin`, a file or a folder to one rule set, following `extends`."""

import os
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import RuleError
from .code import Code
from .ruleset import Function, RuleSet, signature
from .schema import RuleFile
from .source import MistakeError, MistakesError, Text, unknown
from .validation import salvage, validate
from .yaml_tree import read_tree

BUILTIN = "builtin"
MAX_EXTENDS_DEPTH = 100
MAX_FOLDER_ENTRIES = 50_000
_SUFFIXES = (".yaml", ".yml")


def load(source: str | os.PathLike[str]) -> tuple[RuleSet, list[MistakeError]]:
    """The rule set and its mistakes. Raises if any file could not be read at all."""
    loader = _Loader()
    if source == BUILTIN:
        loader.add_builtin()
    elif Path(source).exists():
        loader.add_layer(Path(source))
    else:
        raise RuleError(f"no rules at {source}; give a folder, a .yaml file or `{BUILTIN}`")
    if loader.unreadable:
        raise MistakesError(loader.unreadable + loader.mistakes)
    rules = loader.rules
    rules.settings, rules.overrides = map(_readers_last, (rules.settings, rules.overrides))
    return rules, loader.mistakes


def _readers_last(settings: dict[str, Code]) -> dict[str, Code]:
    """One setting may read another, whichever file declares it."""
    keys = {name: name for name in settings}  # Each key knows its place.
    reads = {
        name: [
            keys[word] for word in re.findall(r"\w+", code.text) if word in keys and word != name
        ]
        for name, code in settings.items()
    }
    try:
        return {name: settings[name] for name in TopologicalSorter(reads).static_order()}
    except CycleError as error:
        circle = error.args[1][1:]
        message = f"the settings {' and '.join(circle)} read each other; give one a plain value"
        raise MistakeError(settings[circle[0]].text.position, message) from None


class _Loader:
    """A layer is a file or a folder. It replaces what it extends, and never its own names."""

    def __init__(self) -> None:
        self.rules = RuleSet()
        self.mistakes: list[MistakeError] = []
        self.unreadable: list[MistakeError] = []
        self._installed = Path(str(resources.files("qrewrite.rules"))).resolve()
        self._open: list[Path] = []
        self._read: set[Path] = set()

    def add_builtin(self) -> None:
        self.add_layer(self._installed, installed=True)

    def add_layer(self, path: Path, installed: bool = False) -> None:
        self._open.append(path.resolve())
        files = [(name, file) for name in _files(path) for file in self._parse(name, installed)]
        for name, file in files:
            for base in file.extends:
                self._extend(base, name, installed)
        own: dict[tuple[str, str], Text] = {}
        for _, file in files:
            for word in file.disable:
                self._disable(word)
        for _, file in files:
            for section, key, definition in self._definitions(file):
                if (first := own.setdefault((section, key), key)) is not key:
                    message = f"`{key}` is already defined at {first.position}; rename one"
                    self.mistakes.append(MistakeError(key.position, message))
                elif section == "functions" and (clash := self._clash(key, definition)):
                    self.mistakes.append(MistakeError(key.position, clash))
                elif section == "settings" and (key in self.rules.settings or key == "precision"):
                    self.rules.overrides[key] = definition
                else:
                    getattr(self.rules, section).pop(key, None)
                    getattr(self.rules, section)[key] = definition
        self._check_defaults([file for _, file in files])
        for defaults in (file.defaults for _, file in files if file.defaults):
            self._make_default("recipe", defaults.recipe, self.rules.recipes)
            self._make_default("target", defaults.target, self.rules.targets)
        self._open.pop()

    def _check_defaults(self, files: list[RuleFile]) -> None:
        """Between two in one layer, only the order of files could decide."""
        recipes = [(r.needs_ranges, r.recipe) for file in files for r in file.recipes if r.default]
        targets = [(None, t.target) for file in files for t in file.targets if t.default]
        chosen: dict[bool | None, Text] = {}
        for occasion, name in (*recipes, *targets):
            if (first := chosen.setdefault(occasion, name)) != name:
                message = f"`{first}` at {first.position} is already the default; keep one"
                self.mistakes.append(MistakeError(name.position, message))

    def _make_default(self, what: str, name: Text | None, known: dict[str, Any]) -> None:
        if name and name not in known:
            self.mistakes.append(MistakeError(name.position, unknown(what, name, known)))
        elif name:
            self.rules.defaults[Text.at(what, name.position)] = name

    def _clash(self, name: Text, function: Function) -> str | None:
        """A function that takes another's name by accident would break that one's callers."""
        if not (base := self.rules.functions.get(name)):
            return None
        heading = base.heading.text
        if name.position.file.installed or heading.count(",") != function.heading.text.count(","):
            return (
                f"`{heading}` is already defined at {heading.position}; "
                "rename this one or, to replace it, take the same parameters"
            )
        return None

    def _parse(self, path: Path, installed: bool) -> list[RuleFile]:
        if path.resolve() in self._read:
            return []
        self._read.add(path.resolve())
        self.rules.files += [] if installed else [path]
        name = os.path.relpath(path, self._installed.parent) if installed else str(path)
        try:
            files = [self._validate(document) for document in read_tree(path, name, installed)]
        except MistakeError as mistake:
            self.unreadable.append(mistake)
            return []
        return [file for file in files if file]

    def _validate(self, document: Any) -> RuleFile | None:
        try:
            return validate(document)
        except MistakesError as error:
            rest = salvage(document)
            (self.mistakes if rest else self.unreadable).extend(error.mistakes)
            return rest

    def _extend(self, base: Text, origin: Path, installed: bool) -> None:
        # The functions of `os.path` raise on no name, however odd.
        path = origin.parent / os.path.expanduser(base)  # noqa: PTH111
        tidy = os.path.normpath(path)
        if os.path.exists(tidy) and os.path.realpath(tidy) == os.path.realpath(path):  # noqa: PTH110
            path = Path(tidy)  # Not so where `..` leaves a linked folder.
        if base == BUILTIN:
            self.add_builtin()
        elif not os.path.isfile(path) and not os.path.isdir(path):  # noqa: PTH112, PTH113
            siblings = [sibling.name for sibling in _files(origin.parent, deep=False)]
            message = unknown("rule set", base, [BUILTIN, *siblings])
            self.unreadable.append(MistakeError(base.position, message))
        elif path.resolve() in self._open:
            chain = " -> ".join(layer.name for layer in [*self._open, path])
            message = f"`extends` goes in a circle ({chain}); remove one link"
            self.unreadable.append(MistakeError(base.position, message))
        elif len(self._open) > MAX_EXTENDS_DEPTH:
            message = f"`extends` goes over {MAX_EXTENDS_DEPTH} deep; use a folder"
            self.unreadable.append(MistakeError(base.position, message))
        else:
            self.add_layer(path, installed)

    def _disable(self, name: Text) -> None:
        rules = self.rules
        is_generated = name.startswith("lower.") and name.split(".")[1] in rules.ops
        dropped = rules.rules.pop(name, None) or rules.ops.pop(name, None)
        if not (dropped or is_generated or name in rules.disabled):
            message = unknown("rule or operator", name, [*rules.rules, *rules.ops])
            self.mistakes.append(MistakeError(name.position, message))
        rules.disabled[name] = name

    def _definitions(self, file: RuleFile) -> Iterator[tuple[str, Text, Any]]:
        for section in ("settings", "marks", "properties", "precisions"):
            yield from ((section, name, value) for name, value in getattr(file, section).items())
        yield from (("recipes", recipe.recipe, recipe) for recipe in file.recipes)
        yield from (("targets", target.target, target) for target in file.targets)
        for rule in file.rules:
            conditions = [*file.enabled, *rule.enabled]
            yield "rules", rule.rule, rule.model_copy(update={"enabled": conditions})
        for heading, cases in file.functions.items():
            name = Text.at(heading.partition("(")[0].strip(), heading.position)
            yield "functions", name, Function(Code(heading), cases)
        for entry in file.ops:
            try:
                yield "ops", Text.at(signature(entry).kinds[0], entry.op.text.position), entry
            except MistakeError as mistake:
                self.mistakes.append(mistake)


def _files(path: Path, deep: bool = True) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = list(islice(path.glob("**/*" if deep else "*"), MAX_FOLDER_ENTRIES + 1))
    if deep and len(entries) > MAX_FOLDER_ENTRIES:
        raise RuleError(f"{path} holds over {MAX_FOLDER_ENTRIES:,} files; name a folder of rules")
    return sorted(
        file
        for file in entries
        if file.suffix.lower() in _SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
