"""Measures how fast a model runs, and asks XNNPACK what it declines."""

from dataclasses import dataclass
from pathlib import Path

from ..data.interface import entries
from ..data.samples import Samples
from ..ir.model import Model
from .calls import Delegation
from .child.speed import ask_delegate, race
from .made_up_inputs import made_up_inputs
from .runner import Runner
from .staging import execution, working_copy

ModelFile = tuple[Path, Model]


@dataclass(frozen=True)
class Timing:
    """CPU time for one run, on one thread with XNNPACK."""

    ms_before: float
    ms_after: float
    delegation: Delegation  # Of the result.

    @property
    def speedup(self) -> float:
        return self.ms_before / self.ms_after


def delegation(runner: Runner, model: Model) -> Delegation:
    """What the real delegate makes of it. Raises `RunError` if it cannot prepare it."""
    operators = len(model.graphs[0].operators)
    with working_copy(runner, model) as path:
        return runner.call("Asking XNNPACK", 1, ask_delegate, str(path), operators)


def time_both(
    runner: Runner, original: ModelFile, result: ModelFile, samples: Samples | None
) -> Timing | None:
    """On one sample for each signature, or on made-up inputs. None if none can be made up."""
    interface = list(samples.interface) if samples else entries(original[1])
    if samples:
        feeds = {sample.entry: sample.steps[0] for sample in samples.take(1)}
    elif not (feeds := made_up_inputs(original[1], interface)):
        return None
    jobs = [execution(*each, interface, "xnnpack", cores=1) for each in (original, result)]
    operators = len(result[1].graphs[0].operators)
    (before, after), delegated = runner.call("Timing", 1, race, jobs, feeds, operators)
    # Some systems count CPU time in steps that are longer than a run.
    return Timing(1e3 * before, 1e3 * after, delegated) if before and after else None
