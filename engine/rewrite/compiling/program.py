"""A rule set made ready to run. Its parts compile when they are first needed."""

from collections.abc import Iterator
from functools import cached_property

from ...ir.graph import Operator
from ...ir.model import Model
from ...language import syntax as s
from ...language.code import Code
from ...language.lowering import lowering
from ...language.ruleset import RuleSet
from ...language.schema import Rule, Target
from ...language.source import unknown
from ...numerics.dtypes import DTYPES
from ...tflite.schema import ENUM_NAMES
from ..attributes import FIXED_NAMES, defaults_of
from ..catalogue import KINDS, Catalogue
from ..frame import Context, Evaluate, Frame, Miss, Scope, Value
from ..values import Precision
from .expressions import compile_code
from .functions import CompiledFunction
from .patterns import root_kinds
from .rule import CompiledRule

FLOAT = "float"
# The engine's own settings: an operator's precision, and why it is not the recipe's.
PRECISION, REASON = "precision", "reason"
# The properties that an entry's `version` and `releases` give.
LEAST_VERSION, RELEASES = "least_version", "releases"

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONSTANTS: dict[str, Value] = {"none": None, "None": None, "inf": float("inf")} | {
    spelling: value
    for word, value in _WORDS.items()
    for spelling in (word, word.title(), word.upper())
}
_SETTABLE = frozenset({"range", "measured", "version", "intermediates"})


class Program:
    """If `trusting`, it takes the attributes that installed files name to exist."""

    def __init__(self, rules: RuleSet, trusting: bool = False) -> None:
        self.rules, self._trusting = rules, trusting
        self.setting_names = frozenset({PRECISION, REASON, *rules.settings})
        self.property_names = frozenset({LEAST_VERSION, RELEASES, *rules.properties})
        self.precisions = {name: Precision(name) for name in (FLOAT, *rules.precisions)}
        self.symbols: dict[str, Value] = {name: name for name in (*DTYPES, *KINDS, *ENUM_NAMES)}
        self.symbols |= _CONSTANTS | self.precisions
        self.catalogue = Catalogue(rules, self.precisions)
        self._functions: dict[str, CompiledFunction] = {}
        self._properties: dict[tuple[str, str], Evaluate] = {}
        self._compiled: dict[tuple[str, str | None], CompiledRule] = {}
        for name, precision in self.precisions.items():
            fields = rules.precisions.get(name, {})
            precision.fields = {"activation": "float32"}
            precision.fields |= {key: self.constant(code) for key, code in fields.items()}
        self.marks = {name: self.constant(code) for name, code in rules.marks.items()}

    def constant(self, code: Code, settings: dict[str, Value] | None = None) -> Value:
        """The value of code that stands outside any rule."""
        try:
            return compile_code(self, code, {})(Frame(Context(self, Model([]), settings or {})))
        except Miss as miss:
            raise code.mistake(code.tree, miss.reason) from None

    def function(self, name: str) -> CompiledFunction | None:
        if name not in self._functions and name in self.rules.functions:
            self._functions[name] = CompiledFunction(self, self.rules.functions[name])
        return self._functions.get(name)

    def compiled(self, rule: Rule, target: Target | None = None) -> CompiledRule:
        key = rule.rule, target.target if target else None
        if key not in self._compiled:
            self._compiled[key] = CompiledRule(self, rule)
        return self._compiled[key]

    def kinds(self, rule: Rule) -> frozenset[str]:
        """The operators at which a rule is tried."""
        operation = rule.match[0].clause.producer
        assert operation
        return root_kinds(self, rule.match[0], operation)

    def lowerings(
        self, kind: str, target: Target | None = None, only: str | None = None
    ) -> Iterator[Rule]:
        """The rules that an entry stands for, but for those disabled or written out by name."""
        has_roles = kind in self.rules.ops and self.rules.ops[kind].ports
        for precision in self.precisions_on(kind, target) if has_roles else ():
            name = f"lower.{kind}.{precision}"
            is_replaced = name in self.rules.disabled or name in self.rules.rules
            if only in (None, precision) and not is_replaced:
                checks = (
                    [c for k, cs in target.check.items() if k == kind for c in cs] if target else []
                )
                yield lowering(self.rules.ops[kind], precision, checks)

    def precisions_on(self, kind: str, target: Target | None) -> list[str]:
        precisions = self.catalogue.precisions(kind)
        if not target or target.supports is None:
            return precisions
        supported = [precision for precision, kinds in target.supports.items() if kind in kinds]
        return [precision for precision in precisions if precision in supported]

    def property(self, context: Context, operator: Operator, name: str) -> Value:
        return self.compiled_property(operator.kind, name)(Frame(context, operator))

    def compiled_property(self, kind: str, name: str) -> Evaluate:
        if (kind, name) not in self._properties:
            self._properties[kind, name] = self._compile_property(kind, name)
        return self._properties[kind, name]

    def _compile_property(self, kind: str, name: str) -> Evaluate:
        entry = self.rules.ops.get(kind)
        if name == RELEASES:
            releases = tuple(release_number(text) for text in entry.releases) if entry else ()
            return lambda _: releases
        own: dict[str, Code] = {str(k): v for k, v in entry.properties.items()} if entry else {}
        if code := (entry.version if entry and name == LEAST_VERSION else own.get(name)):
            return compile_code(self, code, self._port_scope(kind))
        if name == LEAST_VERSION:
            return lambda _: None
        return compile_code(self, self.rules.properties[name], {})

    def _port_scope(self, kind: str) -> Scope:
        def reader(name: str) -> Evaluate:
            port = self.catalogue.ports(kind)[name]
            return lambda frame: frame.root and port.of(frame.root)

        return {name: reader(name) for name in self.catalogue.ports(kind)}

    def check_attribute(self, code: Code, node: s.Attribute) -> None:
        name = node.name
        if self._trusting and code.text.position.file.installed:
            return
        if name not in self._declared_names and name not in self._operator_names:
            known = self._declared_names | self._operator_names
            raise code.mistake(node, unknown("attribute", name, known))

    def is_settable(self, name: str) -> bool:
        known = self.setting_names, _SETTABLE, self.marks
        return any(name in names for names in known) or name in self.settable_names

    @cached_property
    def settable_names(self) -> frozenset[str]:
        return _SETTABLE | self.setting_names | set(self.rules.marks) | self._operator_names

    @cached_property
    def _declared_names(self) -> frozenset[str]:
        fields = {name for fields in self.rules.precisions.values() for name in fields}
        declared = self.setting_names | self.property_names | set(self.rules.marks)
        return FIXED_NAMES | declared | fields | {"activation"}

    @cached_property
    def _operator_names(self) -> frozenset[str]:
        """Every port and option."""
        sources = (self.catalogue.ports, defaults_of)
        return frozenset(name for kind in KINDS for source in sources for name in source(kind))


def release_number(text: str) -> tuple[int, ...]:
    """`2.13` as (2, 13, 0), so that releases compare numerically. Empty if it is no release."""
    parts = text.split(".")
    is_release = len(parts) <= 3 and all(part.isdecimal() and len(part) < 9 for part in parts)
    return (*map(int, parts), 0, 0)[:3] if is_release else ()
