"""The kinds of attributes, options and declared names."""

from collections.abc import Iterable
from difflib import get_close_matches

from ...ir.graph import PORTS
from ...language.contract import LEAST_VERSION, RELEASES
from ...language.declarations import Declaration, Type
from ...language.entry_names import kind_named
from ...numerics.dtypes import DTYPES
from ...tflite.schema import option_choices
from ..catalogue import KINDS, defaults_of
from ..compiling.program import Program
from ..values import Precision, Value
from . import kinds as k
from .kinds import Alternative, Kind, kind, list_of, union

OPERATOR_KIND = kind("symbol", KINDS)
_SHAPE, _TENSORS, _OPERATORS = map(list_of, (k.NUMBER, k.TENSOR, k.OPERATOR))
_SIZES = {"shape": _SHAPE, "rank": k.NUMBER, "size": k.NUMBER}
_FLAGS = ("const", "is_input", "is_output", "is_variable", "is_sparse", "is_dynamic", "measured")
_ENDS = {"name": k.TEXT, "inputs": list_of(k.TENSOR | k.NONE), "outputs": _TENSORS}

# A test holds these to the tables in `getters`.
FIXED: dict[str, dict[str, Kind]] = {
    "tensor": {
        **_SIZES,
        **dict.fromkeys(_FLAGS, k.FLAG),
        "name": k.TEXT,
        "dtype": k.TYPE,
        "bytes": k.NUMBER,
        "signature": _SHAPE,
        "format": k.FORMAT | k.NONE,
        "range": k.VALUE_RANGE | k.NONE,
        "values": k.ARRAY,
        "op": k.OPERATOR | k.NONE,
        "readers": _OPERATORS,
        "uses": k.NUMBER,
    },
    "operator": {
        **_ENDS,
        "kind": OPERATOR_KIND,
        "intermediates": _TENSORS,
        "version": k.NUMBER,
        "rule": k.TEXT | k.NONE,
        "graph": k.GRAPH | k.NONE,
        "has_own_precision": k.FLAG,
    },
    "format": {
        "dtype": k.TYPE,
        "scale": k.ARRAY,
        "zero": k.ARRAY,
        "axis": k.NUMBER | k.NONE,
        "block": k.NUMBER | k.NONE,
        "range": k.VALUE_RANGE,
    },
    "graph": {**_ENDS, "operators": _OPERATORS},
    "range": {"min": k.NUMBER, "max": k.NUMBER},
    **dict.fromkeys(("array", "number", "flag"), _SIZES),
}
_AS_FLAG: dict[float, str] = {0: "false", 1: "true"}
_SETTABLE = {
    "tensor": {"range": k.VALUE_RANGE | k.NONE, "measured": k.FLAG | k.NUMBER | k.NONE},
    "operator": {"version": k.NUMBER, "intermediates": _TENSORS},
}


class Attributes:
    """A look-up gives None if no alternative of the owner has the name."""

    def __init__(self, program: Program) -> None:
        self._program, rules = program, program.rules
        self._precision = kind("precision", program.precisions)
        self.operator_names = program.catalogue.names
        self.marks = self._declared(rules.marks)
        self.settings = self._declared(rules.settings)
        self.properties = {LEAST_VERSION: k.NUMBER | k.NONE, RELEASES: list_of(_SHAPE)}
        self.properties |= self._declared(rules.properties)
        self._tables: dict[Alternative, dict[str, Kind]] = {}

    def named(self, name: str) -> Kind:
        """A kind as a declaration or a builtin's annotation spells it."""
        special = {
            "false": kind("flag", ["false"]),
            "integer": k.NUMBER,
            "type": k.TYPE,
            "precision": self._precision,
            "kind": OPERATOR_KIND,
            "list": list_of(k.ANY),
        }
        return special.get(name) or kind(name)

    def read(self, owner: Kind, name: str) -> Kind | None:
        found = [self._read(each, name) for each in owner - k.NONE]
        known = [each for each in found if each is not None]
        return union(known) if known or not found else None

    def written(self, owner: Kind, name: str) -> Kind | None:
        """What `set` may give an attribute."""
        found = [self._writable(each).get(name) for each in owner if each.name in _SETTABLE]
        known = [each for each in found if each is not None]
        return union(known) if known else None

    def options(self, kinds: Iterable[str]) -> dict[str, Kind]:
        return _merged({name: _option(op, name) for name in defaults_of(op)} for op in kinds)

    def ports(self, kinds: Iterable[str], with_results: bool = True) -> dict[str, Kind]:
        return _merged(self._ports(op, with_results) for op in kinds)

    def changes(self, kinds: Iterable[str]) -> dict[str, Kind]:
        """What may be given to an operator's options, and to the ports of its operands."""
        operands = dict.fromkeys(self.ports(kinds, with_results=False), k.ARRAY | k.NONE)
        options = {name: as_option(each) for name, each in self.options(kinds).items()}
        return _merged([options, operands, {"intermediates": _TENSORS | k.NONE}])

    def advice(self, owner: Kind, name: str) -> str:
        """How to mend the reading of a name that the owner lacks."""
        owner = k.leaves_of(owner)
        routes = {"tensor": ("op", "format", "range"), "format": ("range",)}
        for step in (step for each in sorted(k.names(owner)) for step in routes.get(each, ())):
            if self.read(self.read(owner, step) or k.NEVER, name):
                return f"write `.{step}.{name}`"
        if "operator" in k.names(owner) and self.read(k.TENSOR, name):
            return f"read it from one of its tensors, as in `.outputs[0].{name}`"
        known = {each for alternative in owner for each in self._table(alternative)}
        if nearest := get_close_matches(name, sorted(known), n=1, cutoff=0.75):
            return f"did you mean `{nearest[0]}`?"
        own = {each for one in owner if one.name == "operator" for each in self._own(one)}
        return f"it has {k.either(own or known)}" if known else "it has no attributes"

    def _declared(self, declarations: dict[str, Declaration]) -> dict[str, Kind]:
        return {name: union(map(self._of_type, each.types)) for name, each in declarations.items()}

    def _of_type(self, declared: Type) -> Kind:
        return list_of(self._of_type(declared.item)) if declared.item else self.named(declared.name)

    def _ports(self, op: str, with_results: bool) -> dict[str, Kind]:
        found = {}
        for name, port in self._program.catalogue.ports(op).items():
            tensor = kind("tensor", [op]) if port.is_result else k.TENSOR | k.NONE
            if with_results or not port.is_result:
                found[name] = list_of(tensor) if isinstance(port.where, slice) else tensor
        return found

    def _read(self, owner: Alternative, name: str) -> Kind | None:
        if owner.name in ("any", "statistic", "measurement"):
            return k.ANY
        if owner.name == "list":
            item = self.read(owner.item, name)
            return None if item is None else list_of(item)
        if owner.name == "tensor" and name == "op":
            return kind("operator", owner.among) | k.NONE
        return FIXED.get(owner.name, {}).get(name) or self._table(owner).get(name)

    def _table(self, owner: Alternative) -> dict[str, Kind]:
        if owner not in self._tables:
            self._tables[owner] = self._varying(owner) | FIXED.get(owner.name, {})
        return self._tables[owner]

    def _varying(self, owner: Alternative) -> dict[str, Kind]:
        if owner.name == "operator":
            return _merged([self._own(owner), self.settings, self.properties])
        if owner.name == "precision":
            fields = (each.fields for each in self._program.precisions.values())
            return _merged({name: _field(value) for name, value in f.items()} for f in fields)
        return self.marks if owner.name == "tensor" else {}

    def _own(self, operator: Alternative) -> dict[str, Kind]:
        kinds = operator.among or self.operator_names
        return _merged([self.options(kinds), self.ports(kinds)])

    def _writable(self, owner: Alternative) -> dict[str, Kind]:
        if owner.name == "tensor":
            return self.marks | _SETTABLE["tensor"]
        return _merged(
            [self.changes(owner.among or self.operator_names), self.settings, _SETTABLE["operator"]]
        )


def of_value(value: Value) -> Kind:
    """The kind of a literal, or of what a name such as `int8` or `none` stands for."""
    match value:
        case None:
            return k.NONE
        case bool():
            return kind("flag", [str(value).lower()])
        case int() | float():
            return kind("number", [_AS_FLAG.get(value, "neither")])
        case Precision():
            return kind("precision", [value], is_literal=True)
        case str():
            return kind("symbol" if value[:1].isupper() else "type", [value], is_literal=True)
    return k.ANY


def as_option(option: Kind) -> Kind:
    """What may be given to an option. None stands for its default."""
    also = {"flag": k.NUMBER, "number": k.FLAG, "list": k.ARRAY}
    return union([option, k.NONE, *(also.get(name, k.NEVER) for name in k.names(option))])


def _field(value: Value) -> Kind:
    """A precision's field may be any value of its sort."""
    return k.TYPE if isinstance(value, str) and value in DTYPES else k.ANY


def _option(op: str, name: str) -> Kind:
    default = defaults_of(op)[name]
    choices = None if op in PORTS else option_choices(kind_named(op), name)
    single = kind("symbol", choices) if choices else k.NUMBER
    match default:
        case tuple():
            return list_of(single)
        case bool():
            return k.FLAG
        case int() | float():
            return single
        case str():
            return single if choices else k.TEXT
    return k.ANY


def _merged(tables: Iterable[dict[str, Kind]]) -> dict[str, Kind]:
    merged: dict[str, Kind] = {}
    for table in tables:
        for name, found in table.items():
            merged[name] = union([merged[name], found]) if name in merged else found
    return merged
