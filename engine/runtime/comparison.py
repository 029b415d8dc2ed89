"""Measures how far a quantized model's results are from the original's."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..ir.graph import Tensor
from ..ir.model import Model
from ..numerics.format import Array
from .child.compare import Tally, pair_up, record, score
from .interface import entries
from .program import Program, Spot, to_real
from .runner import RunError, Runner
from .samples import Samples
from .staging import exposing, growth, in_groups, on_either_engine, program, spots


@dataclass(frozen=True)
class OutputScore:
    name: str
    sqnr: float  # In dB.
    agreement: float  # The share of rows, along the last axis, with the same top-1 choice.


@dataclass(frozen=True)
class Score:
    by_output: tuple[OutputScore, ...]
    median_ms: float
    samples: int = 0

    @property
    def sqnr(self) -> float:
        """That of the worst output."""
        return min((output.sqnr for output in self.by_output), default=nan)


def outputs(
    runner: Runner,
    path: Path,
    model: Model,
    samples: Samples,
    xnnpack: bool = True,
    engine: str = "litert",
) -> list[dict[str, Array]]:
    """For each run, the outputs by name. Quantized ones are given as real values."""
    job = program(Path(path), model, samples.interface, _engine(xnnpack, engine), runner.threads)
    saved, spool = runner.scratch(), samples.spool
    runner.call("Running", spool.steps, record, job, spool, saved)
    calls = (job.calls[sample.entry] for sample in spool.records for _ in range(sample.steps))
    with saved.open("rb") as file:
        results = [
            {
                port.name: to_real(stored, port.format) if port.format else stored
                for port, stored in zip(call.outputs, pickle.load(file), strict=True)
            }
            for call in calls
        ]
    saved.unlink()
    return results


class Reference:
    """The original's outputs, worked out once and kept on disk, to score any number of models by.

    Runs use every core unless `timed`, which makes `median_ms` a fair latency on one thread.
    """

    def __init__(
        self, runner: Runner, path: Path, model: Model, samples: Samples, timed: bool = False
    ) -> None:
        self._runner, self._samples, self._saved = runner, samples, runner.scratch()
        self._cores = 1 if timed else runner.threads

        def attempt(engine: str) -> tuple[Program, list[float]]:
            job, spool = self._program(path, model, engine), samples.spool
            label = "Running the original"
            return job, runner.call(label, spool.steps, record, job, spool, self._saved)

        try:
            self._original, seconds = on_either_engine(attempt)
        except RunError as error:
            raise ModelError(f"LiteRT cannot run the original model: {error}") from None
        self.median_ms = _median_ms(seconds)

    def score(
        self,
        path: Path,
        model: Model,
        xnnpack: bool = True,
        engine: str = "litert",
        label: str = "Comparing",
    ) -> Score:
        """Score the file `path`, which holds `model`. Raises `ModelError` if it does not run."""
        job, spool = self._program(path, model, _engine(xnnpack, engine)), self._samples.spool
        tallies, seconds = self._runner.call(
            label, spool.steps, score, job, spool, self._original, self._saved
        )
        calls = self._original.calls
        by_output = tuple(
            OutputScore(
                f"{call.key}/{port.name}" if len(calls) > 1 else port.name,
                tally.sqnr,
                tally.agreed / tally.rows if tally.rows else 1.0,
            )
            for call, of_call in zip(calls, tallies, strict=True)
            for port, tally in zip(call.outputs, of_call, strict=True)
            if tally.runs
        )
        return Score(by_output, _median_ms(seconds), len(self._samples))

    def _program(self, path: Path, model: Model, engine: str) -> Program:
        return program(Path(path), model, self._samples.interface, engine, self._cores)


def tensor_errors(
    runner: Runner,
    original: Model,
    quantized: Model,
    pairs: Sequence[tuple[Tensor, Tensor]],
    samples: Samples,
) -> list[float]:
    """The SQNR in dB of each pair's second tensor against its first.

    It is NaN for a pair that cannot be compared: constants, tensors of different sizes, and those
    in a subgraph that an operator calls.
    """
    left, right, scale = _computed(original), _computed(quantized), growth(samples)
    costs = {
        (a, b): int(4 * scale * (a.size + b.size)) for a, b in pairs if a in left and b in right
    }
    found: dict[tuple[Tensor, Tensor], Tally] = {}
    for group in in_groups(costs):
        places = [(left[a], right[b]) for a, b in group]
        tallies = _tally(runner, (original, quantized), group, places, samples)
        found.update(zip(group, tallies, strict=True))
    ordered = (found.get((a, b), Tally()) for a, b in pairs)
    return [tally.sqnr if tally.runs else nan for tally in ordered]


def _tally(
    runner: Runner,
    models: tuple[Model, Model],
    pairs: list[tuple[Tensor, Tensor]],
    places: list[tuple[Spot, Spot]],
    samples: Samples,
) -> list[Tally]:
    with (
        exposing(runner, models[0], (a for a, _ in pairs)) as first,
        exposing(runner, models[1], (b for _, b in pairs)) as second,
    ):

        def attempt(engine: str) -> list[Tally]:
            jobs = (
                program(first, models[0], samples.interface, engine, 1),
                program(second, models[1], samples.interface, engine, 1),
            )
            spool = samples.spool
            return runner.call("Comparing layers", spool.steps, pair_up, jobs, spool, places)

        return on_either_engine(attempt)


def _computed(model: Model) -> dict[Tensor, Spot]:
    entered = {entry.graph for entry in entries(model)}
    found = spots(model).items()
    return {tensor: spot for tensor, spot in found if tensor.producer and spot.graph in entered}


def _engine(xnnpack: bool, engine: str) -> str:
    return engine if engine != "litert" else "xnnpack" if xnnpack else "cpu"


def _median_ms(seconds: list[float]) -> float:
    return 1e3 * float(np.median(seconds))
