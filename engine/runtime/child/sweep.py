"""Runs a program over samples, on several interpreters at once where it may."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from time import perf_counter
from typing import NamedTuple, Protocol

from ...numerics.format import Array
from ..program import Call, Port, Program, Spot
from ..spool import Sample, Spool

Tick = Callable[[int], None]


class Session(Protocol):
    """One interpreter with a model loaded."""

    def reset(self, wholly: bool) -> None: ...

    def prepare(self, call: Call, inputs: Sequence[Array] = ()) -> None: ...

    def run(self, call: Call, inputs: Sequence[Array]) -> None: ...

    def output(self, call: Call, port: Port) -> Array: ...

    def peek(self, spot: Spot) -> Array: ...


class Run(NamedTuple):
    """A finished run. Its session holds the results until the sweep is resumed."""

    session: Session
    call: Call
    entry: int
    step: int
    seconds: float


def open_session(program: Program) -> Session:
    if program.engine == "micro":
        from .micro import MicroSession

        return MicroSession(program)
    from .litert import LiteRTSession

    return LiteRTSession(program)


def sweep(tick: Tick, program: Program, spool: Spool) -> Iterator[Run]:
    """Every run, in the samples' order whatever the number of lanes."""
    for done, run in enumerate(_runs(program, spool), 1):
        yield run
        tick(done)


def _runs(program: Program, spool: Spool) -> Iterator[Run]:
    steps = ((sample, step) for sample in spool for step in range(len(sample.steps)))
    lanes = min(program.lanes, spool.steps)
    if lanes <= 1:
        session = open_session(program)
        yield from (_run(session, program, *step) for step in steps)
        return
    running: deque[Future[Run]] = deque()
    with ThreadPoolExecutor(lanes) as pool:
        for step in steps:
            if len(running) < lanes:
                session = open_session(program)
            else:
                finished = running.popleft().result()
                yield finished
                session = finished.session
            running.append(pool.submit(_run, session, program, *step))
        yield from (future.result() for future in running)


def _run(session: Session, program: Program, sample: Sample, step: int) -> Run:
    call, inputs = program.calls[sample.entry], sample.steps[step]
    if step == 0:
        session.reset(wholly=sample.is_sequence)
    session.prepare(call, inputs)
    start = perf_counter()
    try:
        session.run(call, inputs)
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(f"on sample {sample.number}: {error}") from None
    return Run(session, call, sample.entry, step, perf_counter() - start)
