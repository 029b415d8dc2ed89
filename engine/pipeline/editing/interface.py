"""Numbers and names the ports that an edit leaves, and brings the signatures into line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from ...errors import RequestError
from ...ir.graph import INPUT, OUTPUT, Graph, Operator, Tensor
from ...ir.model import Model
from ...rewrite.applying.naming import name_tensors
from ...rewrite.applying.ports import GIVEN_NAME, IS_NEW, ORIGIN, number_of, numbered

_KINDS = INPUT, OUTPUT


def mark_origins(model: Model) -> None:
    for graph in model.graphs:
        for port in _ports(graph):
            port.extras = {ORIGIN: number_of(port)}


def origins(graph: Graph, kind: str) -> list[int | None]:
    """For each settled port, the number that it had before the edit, unless it is new."""
    return [port.extras.get(ORIGIN) for port in graph.ports(kind)]


def trace_origins(graph: Graph, before: Graph) -> None:
    """A port that a rule built with a number is the old one of that number, if that has gone."""
    for kind in _KINDS:
        vacant = set(range(len(before.ports(kind)))) - set(origins(graph, kind))
        for port in graph.ports(kind):
            if not port.extras.keys() & {ORIGIN, IS_NEW} and number_of(port) in vacant:
                vacant.remove(number_of(port))
                port.extras = port.extras | {ORIGIN: number_of(port)}


def settle_ports(model: Model, before: Model) -> None:
    for index, (graph, old) in enumerate(zip(model.graphs, before.graphs, strict=True)):
        is_public = index in model.public_graphs()
        if not graph.edited or not (is_public or graph.nodes):
            continue
        trace_origins(graph, old)
        is_same = all(origins(graph, kind) == [*range(len(old.ports(kind)))] for kind in _KINDS)
        if not is_public and not is_same:
            raise RequestError(
                f"the rules change the ports of subgraph {index}, which an operator calls; "
                "keep them to the model's own inputs and outputs"
            )
        if old.outputs and not graph.outputs:
            raise RequestError("the rules drop every output; add a `when` that spares one")
        _settle(model, index, old)


def _settle(model: Model, index: int, before: Graph) -> None:
    graph = model.graphs[index]
    for kind in _KINDS:
        for number, port in enumerate(graph.ports(kind)):
            port.options = numbered(number)
    fresh = _fresh_names(model, index, before)
    old = {kind: before.ports(kind) for kind in _KINDS}
    inherited = {p: old[p.kind][p.extras[ORIGIN]].name for p in _ports(graph) if p not in fresh}
    # A tensor that was a port already keeps its name, though it may serve another port too.
    name_tensors(graph, [(_tensor(port), name) for port, name in (inherited | fresh).items()])
    model.signatures = [
        replace(
            each,
            inputs=_public(each.inputs, graph.ports(INPUT), fresh),
            outputs=_public(each.outputs, graph.ports(OUTPUT), fresh),
        )
        if each.graph == index
        else each
        for each in model.signatures
    ]


def _public(
    old: dict[str, int], ports: list[Operator], fresh: dict[Operator, str]
) -> dict[str, int]:
    heirs = {port.extras[ORIGIN]: n for n, port in enumerate(ports) if port not in fresh}
    kept = {name: heirs[number] for name, number in old.items() if number in heirs}
    return kept | {fresh[port]: n for n, port in enumerate(ports) if port in fresh}


def _fresh_names(model: Model, index: int, before: Graph) -> dict[Operator, str]:
    """For the ports that are new, or that a rule has named."""
    graph, found = model.graphs[index], dict[Operator, str]()
    named = [port for port in _ports(graph) if GIVEN_NAME in port.extras]
    kept = [port for port in _ports(graph) if ORIGIN in port.extras and port not in named]
    taken = {name for port in kept for name in _old_names(model, index, before, port)}
    for port in named:
        found[port] = name = port.extras[GIVEN_NAME]
        if name in taken:
            raise RequestError(
                f"the rule {port.rule} names a port {name!r}, as another is named; "
                "give each its own `name`"
            )
        taken.add(name)
    for port in _ports(graph):
        if port not in found and ORIGIN not in port.extras:
            is_free = port.name not in taken and not _is_borrowed(port, graph, before)
            spare = (f"{port.kind.lower()}_{n}" for n in count(number_of(port)))
            found[port] = port.name if is_free else next(n for n in spare if n not in taken)
            taken.add(found[port])
    return found


def _is_borrowed(port: Operator, graph: Graph, before: Graph) -> bool:
    """Whether a new input has only the name of another tensor, which `like` lent it."""
    others = (each for each in (*graph.tensors, *before.outputs) if each not in port.outputs)
    return port.kind == INPUT and any(each.name == port.name for each in others)


def _old_names(model: Model, index: int, before: Graph, port: Operator) -> Iterator[str]:
    yield before.ports(port.kind)[port.extras[ORIGIN]].name
    for signature in (each for each in model.signatures if each.graph == index):
        side = signature.inputs if port.kind == INPUT else signature.outputs
        yield from (name for name, number in side.items() if number == port.extras[ORIGIN])


def _ports(graph: Graph) -> list[Operator]:
    return [*graph.ports(INPUT), *graph.ports(OUTPUT)]


def _tensor(port: Operator) -> Tensor:
    return next(port.tensors())
