"""Recognizes a language model by the names that the rules declare, and makes its inputs."""

from collections.abc import Mapping, Sequence
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError
from ..language import contract
from ..numerics.format import Array
from .interface import EntryPoint, Shape, Slot


class Role(Enum):
    """What an input is for, with the setting that lists its names."""

    TOKENS = contract.TOKEN_INPUTS
    POSITIONS = contract.POSITION_INPUTS
    MASK = contract.MASK_INPUTS
    SPAN = contract.SPAN_INPUTS
    CACHE = contract.CACHE_INPUTS
    ROW = None  # One position of an output of prefill, which a shortened decode starts from.


class StageInput(NamedTuple):
    name: str
    role: Role
    shape: Shape
    dtype: str  # Of its real values.

    def value(self, ids: Array, start: int) -> Array:
        """For a call that reads `ids` from the place `start` on. A cache is empty."""
        end = start + len(ids)
        places, value = np.arange(start, end), np.zeros(self.shape, self.dtype)
        if self.role is Role.TOKENS:
            value.flat[:] = ids
        elif self.role is Role.POSITIONS:
            value.flat[:] = places
        elif self.role is Role.SPAN:
            value.flat[:3] = start, end, end
        elif self.role is Role.MASK:
            is_seen = np.arange(self.shape[-1]) <= places[:, None]
            value[...] = is_seen if self.dtype == "bool" else np.where(is_seen, 0, -np.inf)
        return value


class Stage(NamedTuple):
    """A signature of a language model."""

    entry: int  # Its place in the interface.
    length: int  # How many tokens a call reads.
    feeds: list[StageInput]


class LanguageModel(NamedTuple):
    prefills: list[Stage]  # The shortest first.
    decode: Stage
    logits: str
    vocabulary: int
    context: int | None  # How many places the cache has, if a mask shows it.


def find_decoder(
    interface: Sequence[EntryPoint], settings: Mapping[str, Any]
) -> LanguageModel | None:
    try:
        return as_decoder(interface, settings)
    except DataError:
        return None


def as_decoder(interface: Sequence[EntryPoint], settings: Mapping[str, Any]) -> LanguageModel:
    """Raises `DataError` with the reason why text cannot be fed to this model."""

    def stages(setting: str) -> list[Stage]:
        keys = [entry.key or "" for entry in interface]
        places = [place for place, key in enumerate(keys) if _is_named(key, settings, setting)]
        if not places:
            raise _unfit("it has no signature with a name from", setting)
        return [_stage(place, interface[place], settings) for place in places]

    decode = stages(contract.DECODE_SIGNATURES)[0]
    prefills = sorted(stages(contract.PREFILL_SIGNATURES), key=lambda stage: stage.length)
    if decode.length != 1:
        raise _unfit("it takes several tokens at once in the first of", contract.DECODE_SIGNATURES)
    outputs = interface[decode.entry].outputs
    logits = [slot for slot in outputs if _is_named(slot.name, settings, contract.LOGITS_OUTPUTS)]
    if not logits:
        raise _unfit("it has no output with a name from", contract.LOGITS_OUTPUTS)
    context = min((feed.shape[-1] for feed in decode.feeds if feed.role is Role.MASK), default=None)
    return LanguageModel(prefills, decode, logits[0].name, logits[0].tensor.size, context)


def _stage(place: int, entry: EntryPoint, settings: Mapping[str, Any]) -> Stage:
    lengths = [s.tensor.size for s in entry.inputs if _role(s, settings) is Role.TOKENS]
    if not lengths:
        raise _unfit(f"{entry.key!r} has no input with a name from", contract.TOKEN_INPUTS)
    feeds, outputs = [], {slot.name for slot in entry.outputs}
    for slot in entry.inputs:
        if not (role := _role(slot, settings)):
            known = ", ".join(each.value for each in Role if each.value)
            raise _unfit(f"the input {slot} of {entry.key!r} is not named in any of", known)
        if role is Role.CACHE and slot.name not in outputs:
            raise _unfit(f"{entry.key!r} has no output {slot.name!r}, which is one of", role.value)
        if slot.is_unsized:
            raise DataError(f"text cannot be fed to input {slot}; fix its size with --input-shape")
        dtype = "float32" if slot.is_real else slot.tensor.dtype
        feeds.append(StageInput(slot.name, role, slot.tensor.shape, dtype))
    return Stage(place, lengths[0], feeds)


def _role(slot: Slot, settings: Mapping[str, Any]) -> Role | None:
    return next((r for r in Role if r.value and _is_named(slot.name, settings, r.value)), None)


def _is_named(name: str, settings: Mapping[str, Any], setting: str) -> bool:
    return any(fnmatchcase(name, str(pattern)) for pattern in settings.get(setting) or ())


def _unfit(reason: str, setting: str) -> DataError:
    return DataError(
        f"text is data for a language model with a cache, and this is not one: {reason} "
        f"{setting}. Give its own names with --set, or give arrays for its inputs"
    )
