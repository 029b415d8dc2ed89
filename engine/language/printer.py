"""From trees back to text that parses to the same trees."""

from collections.abc import Iterable

from . import syntax as s

_CONDITIONAL, _TYPED, _OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(11)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "**": _POWER}
_BINDING |= dict.fromkeys(("*", "/", "//", "%"), _PRODUCT)


def unparse(node: s.Node, least: int = _CONDITIONAL) -> str:
    """The node's text, in brackets if it binds less tightly than `least`."""
    text, binding = _text(node)
    return text if binding >= least else f"({text})"


def quoted(text: str) -> str:
    """A string literal that stands for exactly this text."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _text(node: s.Node) -> tuple[str, int]:
    match node:
        case s.Conditional(then, test, otherwise):
            text = f"{unparse(then, _TYPED)} if {unparse(test, _OR)} else {unparse(otherwise)}"
            return text, _CONDITIONAL
        case s.Typed(value, like, format):
            clauses = {"like": like, "as": format}.items()
            tail = "".join(f" {word} {unparse(part, _SUM)}" for word, part in clauses if part)
            return unparse(value, _OR) + tail, _TYPED
        case s.Unary("not", operand):
            return f"not {unparse(operand, _NOT)}", _NOT
        case s.Unary(symbol, operand):
            return symbol + unparse(operand, _SIGN), _SIGN
        case s.Binary(symbol, left, right):
            binding = _BINDING.get(symbol, _COMPARE)
            first = unparse(left, binding + (binding in (_COMPARE, _POWER)))
            return f"{first} {symbol} {unparse(right, binding + 1)}", binding
    return _atom(node), _ATOM


def _atom(node: s.Node) -> str:
    match node:
        case s.Literal(value):
            return quoted(value) if isinstance(value, str) else repr(value)
        case s.Name(name):
            return name
        case s.Attribute(owner, name):
            return f"{unparse(owner, _ATOM)}.{name}"
        case s.Index(owner, index):
            return f"{unparse(owner, _ATOM)}[{unparse(index)}]"
        case s.Slice(owner, start, stop, step):
            bounds = (start, stop, step) if step else (start, stop)
            return f"{unparse(owner, _ATOM)}[{':'.join(unparse(b) if b else '' for b in bounds)}]"
        case s.Sequence(items):
            return f"[{_list(items)}]"
        case s.Splice(value):
            return "*" + unparse(value, _ATOM)
        case s.Keyword(name, value):
            return f"{name}={unparse(value)}" if name else "**" + unparse(value, _ATOM)
        case s.Loop(names, source):
            return f"for {', '.join(names)} in {unparse(source, _OR)}"
        case s.Comprehension(item, loops, test):
            condition = f" if {unparse(test, _OR)}" if test else ""
            return f"[{' '.join(map(unparse, (item, *loops)))}{condition}]"
        case s.Call(name, arguments, keywords):
            return f"{name}({_list(arguments + keywords)})"
        case s.Build(kind, arguments, keywords):
            return f"{'' if kind[0].isupper() else '$'}{kind}({_list(arguments + keywords)})"
        case s.Operand(name, optional, variadic, const, producer, literal):
            variable = "*" * variadic + name + "?" * optional
            if origin := producer or literal:
                return unparse(origin) if variable == "_" else f"{variable} @ {unparse(origin)}"
            return f"{variable} @ const" if const else variable
    assert isinstance(node, s.Operation)
    return _operation(node)


def _operation(node: s.Operation) -> str:
    head = "|".join(node.kinds) or node.trait or f"${node.kind_variable}"
    others = [s.Keyword(None, s.Name(node.other_options))] if node.other_options else []
    text = f"{head}({_list([*node.operands, *node.options, *others])})"
    if node.results:
        return f"({_list(node.results)}) @ {text}"
    return f"{text}[{node.pick}]" if node.pick else text


def _list(nodes: Iterable[s.Node]) -> str:
    return ", ".join(map(unparse, nodes))
