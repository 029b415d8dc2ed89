"""Renames inputs, outputs and signatures."""

from collections import Counter
from collections.abc import Iterable, Mapping

from ...data.interface import EntryPoint, Slot, entries
from ...errors import RequestError
from ...ir.model import Model, Signature
from ...ir.names import short_name
from ...language.source import unknown
from ...rewrite.applying.naming import name_tensors


def rename(model: Model, names: Mapping[str, str]) -> None:
    """All at once, so that two may trade names. A port's tensor takes its new name too."""
    interface = entries(model)
    _check_known(interface, names)
    chosen = [(entry, _new_names(entry, names)) for entry in interface]
    if model.signatures:
        pairs = zip(model.signatures, chosen, strict=True)
        model.signatures = [_signature(old, entry, new, names) for old, (entry, new) in pairs]
        _check_distinct("signatures", (each.key for each in model.signatures), names)
    for entry, new in chosen:
        if new:
            graph = model.graphs[entry.graph]
            ports = {tensor: tensor.name for tensor in (*graph.inputs, *graph.outputs)}
            ports |= {slot.tensor: name for slot, name in new.items()}
            _check_distinct("ports", ports.values(), names)
            name_tensors(graph, ports.items())


def _check_known(interface: list[EntryPoint], names: Mapping[str, str]) -> None:
    slots = [(entry.key, slot) for entry in interface for slot in (*entry.inputs, *entry.outputs)]
    keys = [entry.key for entry in interface if entry.key]
    known = {*keys, *(name for key, slot in slots for name in slot.names(key))}
    for old, new in names.items():
        if old not in known:
            listed = [*keys, *(short_name(slot.name) for _, slot in slots)]
            raise RequestError(f"--rename: {unknown('input, output or signature', old, listed)}")
        if not new:
            raise RequestError(f"--rename gives {old!r} an empty name; write OLD=NEW")


def _new_names(entry: EntryPoint, names: Mapping[str, str]) -> dict[Slot, str]:
    found = {}
    for slot in (*entry.inputs, *entry.outputs):
        if old := next((name for name in slot.names(entry.key) if name in names), None):
            found[slot] = names[old]
    return found


def _signature(
    old: Signature, entry: EntryPoint, new: dict[Slot, str], names: Mapping[str, str]
) -> Signature:
    def side(what: str, ports: dict[str, int], slots: list[Slot]) -> dict[str, int]:
        changed = {slot.name: new.get(slot, slot.name) for slot in slots}
        _check_distinct(what, changed.values(), names)
        return {changed[name]: port for name, port in ports.items()}

    inputs = side("inputs", old.inputs, entry.inputs)
    outputs = side("outputs", old.outputs, entry.outputs)
    return Signature(names.get(old.key, old.key), old.graph, inputs, outputs)


def _check_distinct(what: str, found: Iterable[str], names: Mapping[str, str]) -> None:
    for name, times in Counter(found).items():
        if times > 1 and name in names.values():
            raise RequestError(
                f"--rename would leave two {what} named {name!r}; choose another name, "
                "or rename the other too"
            )
