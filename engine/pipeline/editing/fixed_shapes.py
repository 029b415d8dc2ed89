"""What a target that cannot resize tensors asks of a model's inputs."""

from collections.abc import Collection

from ...data.interface import entries
from ...errors import RequestError
from ...ir.model import Model
from ...language.contract import NEEDS_FIXED_SHAPES
from ..configuration import Configuration


def needs_a_batch(configuration: Configuration, model: Model, shaped: Collection[str]) -> bool:
    """Whether a batch size is free, but for the inputs `shaped`. A lone axis may be a length."""
    return bool(configuration.settings[NEEDS_FIXED_SHAPES]) and any(
        slot.rank > 1 and slot.pattern[0] == -1 and set(slot.names(entry.key)).isdisjoint(shaped)
        for entry in entries(model)
        for slot in entry.inputs
    )


def batch_note(configuration: Configuration) -> str:
    return (
        f"The batch size was fixed at 1, as the target {configuration.target.target} needs fixed "
        "shapes. For another size, give --batch."
    )


def refuse_free_sizes(configuration: Configuration, model: Model) -> None:
    free = [slot for entry in entries(model) for slot in entry.inputs if -1 in slot.pattern]
    if free and configuration.settings[NEEDS_FIXED_SHAPES]:
        flags = (
            f"--input-shape {slot.name}={','.join('N' if n < 0 else str(n) for n in slot.pattern)}"
            for slot in free
        )
        raise RequestError(
            f"the target {configuration.target.target} needs fixed shapes, and sizes are free in "
            f"{', '.join(map(str, free))}. Give {' '.join(flags)}, with a size for each N"
        )
