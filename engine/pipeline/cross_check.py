"""Compares a result's answers on the target's runtimes, and finds which of them is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from ..data.interface import EntryPoint, Slot, entries
from ..data.spool import Sample
from ..ir.graph import Operator, Tensor
from ..ir.model import Model
from ..numerics.format import Array
from ..runtime.child.answers import Answer
from ..runtime.discord import Gap, beyond_rounding, gap, pooled
from ..runtime.parting import Tracer
from ..runtime.staging import call_for, working_copy
from ..runtime.verification import LITERT, answers_on
from .job import Job

_WORSE = 2.0  # A runtime is suspect once its error has this many times the power of another's.
_GROSSLY_WORSE, _USABLE_DB = 30.0, 15.0


class Dispute(NamedTuple):
    """An output that is further from the original's on one runtime than on another."""

    trusted: str
    suspect: str
    entry: int
    port: int
    numbers: list[int]  # Of the samples that both have answered.


class Fault(NamedTuple):
    trusted: str
    suspect: str
    output: Slot
    trusted_db: float
    suspect_db: float
    operator: Operator | None
    is_certain: bool  # Otherwise nothing shows whether a kernel or rounding is the cause.
    original_fails: str | None  # How the original fares on the suspect runtime, if badly.


@dataclass
class CrossCheck:
    job: Job
    model: Model
    interface: list[EntryPoint]
    samples: list[Sample]
    answers: Mapping[str, Sequence[Answer]]  # By engine, one for each sample.

    def shared(self, *engines: str) -> list[int]:
        """The numbers of the samples that all of these have answered."""
        rows = zip(*(self.answers[engine] for engine in engines), strict=True)
        return [n for n, row in enumerate(rows) if not any(isinstance(x, str) for x in row)]

    def faults(self) -> Iterator[Fault]:
        """At most one for each pair of runtimes and signature."""
        for trusted, suspect in permutations(self.answers, 2):
            for place, entry in enumerate(self.interface):
                both = [n for n in self.shared(trusted, suspect) if self.samples[n].entry == place]
                ports = range(len(entry.outputs))
                disputes = (Dispute(trusted, suspect, place, port, both) for port in ports)
                worst = min(filter(self._is_real, disputes), key=self._suspect_db, default=None)
                if worst and (fault := self._traced(worst)):
                    yield fault

    @cached_property
    def _reference(self) -> list[Answer]:
        answers = self._answers_of(self.job.intended or self.job.model, LITERT)
        is_mute = all(isinstance(each, str) for each in answers)
        return self._answers_of(self.job.prepared(), LITERT) if is_mute else answers

    def _answers_of(self, model: Model, engines: Sequence[str]) -> list[Answer]:
        job = self.job
        file = nullcontext(job.path) if model is job.model else working_copy(job.runner, model)
        with file as path:
            return answers_on(job.runner, path, model, self.interface, self.samples, engines)

    def _tensor(self, dispute: Dispute) -> Tensor:
        call = call_for(self.interface[dispute.entry], entries(self.model), dispute.entry)
        return self.model.graphs[call.graph].outputs[call.outputs[dispute.port].number]

    def _errors(self, dispute: Dispute, answers: Sequence[Answer]) -> list[Gap]:
        """From the original, for each sample."""
        pairs = (_paired(self._reference[n], answers[n], dispute.port) for n in dispute.numbers)
        return [pooled(gap(*step) for step in steps) for steps in pairs]

    def _sides(self, dispute: Dispute) -> tuple[list[Gap], list[Gap]]:
        trusted, suspect = self.answers[dispute.trusted], self.answers[dispute.suspect]
        return self._errors(dispute, trusted), self._errors(dispute, suspect)

    def _suspect_db(self, dispute: Dispute) -> float:
        return pooled(self._sides(dispute)[1]).decibels

    def _is_real(self, dispute: Dispute) -> bool:
        """The original is run only once the runtimes are seen to differ."""
        trusted, suspect = self.answers[dispute.trusted], self.answers[dispute.suspect]
        steps = (x for n in dispute.numbers for x in _paired(trusted[n], suspect[n], dispute.port))
        tensor = self._tensor(dispute)
        if pooled(beyond_rounding(tensor, *step) for step in steps).is_close:
            return False
        good, bad = map(pooled, self._sides(dispute))
        return bad.noise > _WORSE * good.noise

    def _traced(self, dispute: Dispute) -> Fault | None:
        """None if every kernel is sound, so that the model has only made much of their rounding."""
        good, bad = self._sides(dispute)
        losses = [worse.noise - better.noise for better, worse in zip(good, bad, strict=True)]
        number = dispute.numbers[losses.index(max(losses))]
        tracer = self._tracer(dispute, self.samples[number])
        operator = tracer.first_wrong()
        is_certain = operator is not None
        if not operator:
            tensor, got = self._tensor(dispute), self.answers[dispute.suspect][number]
            watched = tracer.outputs.get(tensor)
            is_same_run = watched is not None and all(
                beyond_rounding(tensor, value, watched).is_close
                for value in _values(got, dispute.port)[:1]
            )
            if is_same_run and tracer.cleared.issuperset(tracer.operators) and len(got) == 1:
                return None
            operator = tracer.first_apart()
            if (is_same_run and operator in tracer.cleared) or tracer.is_random():
                return None
            is_certain = _is_gross(good, bad)
        output = self.interface[dispute.entry].outputs[dispute.port]
        figures = pooled(good).decibels, pooled(bad).decibels
        original = self._original_fails(dispute)
        return Fault(
            dispute.trusted, dispute.suspect, output, *figures, operator, is_certain, original
        )

    def _tracer(self, dispute: Dispute, sample: Sample) -> Tracer:
        call = call_for(self.interface[dispute.entry], entries(self.model), dispute.entry)
        by_port = dict(zip((port.number for port in call.inputs), sample.steps[0], strict=True))
        inputs = [by_port[number] for number in sorted(by_port)]
        is_pure = self.job.configuration.program.catalogue.is_pure
        graph, engines = self.model.graphs[call.graph], (dispute.trusted, dispute.suspect)
        return Tracer(self.job.runner, self.model, graph, inputs, *engines, is_pure)

    def _original_fails(self, dispute: Dispute) -> str | None:
        answers = self._answers_of(self.job.intended or self.job.model, [dispute.suspect])
        if any(isinstance(answers[n], str) for n in dispute.numbers):
            return "does not run there"
        error = pooled(self._errors(dispute, answers))
        return None if error.is_close else f"is wrong there too, at {error.decibels:.1f} dB"


def _is_gross(good: list[Gap], bad: list[Gap]) -> bool:
    """Rounding that tips a choice spoils some samples. This is a fault on every one."""
    return pooled(good).decibels >= _USABLE_DB > pooled(bad).decibels and all(
        worse.noise > _GROSSLY_WORSE * better.noise for better, worse in zip(good, bad, strict=True)
    )


def _values(answer: Answer, port: int) -> list[Array]:
    return [] if isinstance(answer, str) else [step[port] for step in answer]


def _paired(want: Answer, got: Answer, port: int) -> Iterator[tuple[Array, Array]]:
    """One output, step by step. Empty if either run failed."""
    return zip(_values(want, port), _values(got, port), strict=False)
