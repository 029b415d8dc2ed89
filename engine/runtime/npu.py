"""An Ethos-U system, and what Vela makes of a model for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..ir.graph import CUSTOM, Operator


class NpuSystem(NamedTuple):
    """In Vela's words. None leaves a choice to Vela."""

    accelerator: str | None = None
    config: str | None = None  # The file that defines the next two.
    system_config: str | None = None
    memory_mode: str | None = None


@dataclass(frozen=True)
class NpuEstimate:
    """Vela's figures for one run. Its cycles leave out the operators on the CPU."""

    accelerator: str
    system_config: str
    memory_mode: str
    sram_bytes: int
    flash_bytes: int
    dram_bytes: int
    cycles: int
    ms: float


class Compilation(NamedTuple):
    path: Path
    cpu_operators: tuple[str, ...]  # What Vela leaves off the NPU, as `KIND name`.
    estimate: NpuEstimate


def runs_on_npu(operator: Operator) -> bool:
    """Whether it is a part of the model that Vela has compiled."""
    return (operator.kind, operator.options.get("custom_code")) == (CUSTOM, "ethos-u")
