"""What changed between two models, operator by operator."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from ..ir.graph import Graph, Operator
from ..ir.model import Model
from ..ir.names import short_name
from ..ir.text import facts, paragraphs
from ..pipeline.model_sources import ModelSource, source_of
from ..tflite.bundle import Bundle, is_bundle
from ..tflite.reader import read
from .show import bundle_facts


@dataclass(frozen=True)
class Change:
    """One operator that differs, or the rest of the model."""

    status: Literal["added", "removed", "changed"]
    graph: int | None  # None for what lies outside the graphs, such as signatures and metadata.
    kind: str  # An operator's kind, `unused` for unused tensors, `model` or `bundle`.
    name: str
    before: list[str]  # The lines of `show` that only the first model has.
    after: list[str]
    section: str | None = None  # The model that it is in, between two bundles.


def diff(first: ModelSource, second: ModelSource, *, full_names: bool = True) -> list[Change]:
    """The changes that lead from `first` to `second`, in the order in which operators run.

    `full_names=False` shortens long names, as the command line does.
    """
    sources = source_of(first), source_of(second)
    if all(map(is_bundle, sources)):
        return _between_bundles(Bundle(sources[0]), Bundle(sources[1]), full_names)
    return _between_models(read(sources[0]), read(sources[1]), full_names)


def _between_bundles(before: Bundle, after: Bundle, full_names: bool) -> list[Change]:
    old, new = ({model.name: model for model in each.models} for each in (before, after))
    changes = [
        replace(change, section=name)
        for name in old
        if name in new
        for change in _between_models(read(old[name]), read(new[name]), full_names)
    ]
    rest = _change(None, "bundle", "", bundle_facts(before), bundle_facts(after))
    return [*changes, rest] if rest.before or rest.after else changes


def _between_models(before: Model, after: Model, full_names: bool) -> list[Change]:
    graphs = enumerate(zip_longest(before.graphs, after.graphs, fillvalue=Graph()))
    changes = [
        change for index, (old, new) in graphs for change in _changes(index, old, new, full_names)
    ]
    if not full_names:
        changes = [replace(change, name=short_name(change.name)) for change in changes]
    changes.append(_change(None, "model", "", facts(before), facts(after)))
    return [change for change in changes if change.before or change.after]


def _changes(index: int, old: Graph, new: Graph, full_names: bool) -> Iterator[Change]:
    before, after = (paragraphs(graph, full_names=full_names) for graph in (old, new))
    partners = _partners(list(filter(None, before)), list(filter(None, after)))
    kept, removed, last = set(partners.values()), defaultdict(list), None
    for node in filter(None, before):  # A removed operator is told after the one that it followed.
        if node in kept:
            last = node
        else:
            removed[last].append(Change("removed", index, node.kind, node.name, before[node], []))
    yield from removed[None]
    for node in filter(None, after):
        if partner := partners.get(node):
            yield _change(index, node.kind, node.name, before[partner], after[node])
            yield from removed[partner]
        else:
            yield Change("added", index, node.kind, node.name, [], after[node])
    yield _change(index, "unused", "", before[None], after[None])


def _change(graph: int | None, kind: str, name: str, before: list[str], after: list[str]) -> Change:
    shared = set(before) & set(after)
    old, new = ([line for line in lines if line not in shared] for lines in (before, after))
    return Change("changed", graph, kind, name, old, new)


def _partners(before: list[Operator], after: list[Operator]) -> dict[Operator, Operator]:
    """For each new operator the old one, by the strongest likeness that there is."""
    keys: list[Callable[[Operator], Hashable]] = [
        lambda node: (node.kind, node.name),
        lambda node: (node.kind, *(tensor.shape for tensor in node.outputs)),
        lambda node: (node.name, bool(node.inputs), bool(node.outputs)),
    ]
    partners: dict[Operator, Operator] = {}
    for key in keys:
        taken, free = set(partners.values()), defaultdict[Hashable, deque[Operator]](deque)
        for node in before:
            if node not in taken:
                free[key(node)].append(node)
        for node in after:
            if node not in partners and free[key(node)]:
                partners[node] = free[key(node)].popleft()
    return partners
